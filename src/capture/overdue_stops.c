#include "capture/overdue_stops.h"

#include "capture/stop.h"
#include "capture/tracer.h"

#include <stdlib.h>
#include <sys/wait.h>

typedef struct {
    guint count;
    int tids[PM_MAX_ASKED];
} Asked;

static void await_all(void *data)
{
    Asked *asked = data;
    for (siginfo_t event; asked->count > 0;) {
        if (!pm_stop_peek(0, 0, &event))
            continue;
        if (event.si_pid == 0)
            return;
        /* This process is no tracee's parent, so the status goes on to the real one. */
        if (!pm_stop_let_go(&event, &(PmWaitHistory){0}))
            waitid(P_PID, (id_t)event.si_pid, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL);
        for (guint i = 0; i < asked->count; i++)
            if (asked->tids[i] == event.si_pid)
                asked->tids[i] = asked->tids[--asked->count];
    }
}

/* It is blocked outside any system call, or in one that a pending signal does not change. */
static gboolean needs_no_repair(int tid)
{
    char text[256], *end;
    if (!pm_proc_read_text(tid, "syscall", text, sizeof text))
        return TRUE;
    PmSyscall call = {.number = strtol(text, &end, 10)};
    for (int i = 0; i < PM_SYSCALL_ARGUMENTS; i++)
        call.argument[i] = strtoull(end, &end, 0);
    return !g_str_has_prefix(text, "running") && pm_syscall_restarts_unseen(&call);
}

void pm_overdue_stops_give_up(const int *tids, guint count)
{
    Asked asked = {0};
    for (guint i = 0; i < count && asked.count < PM_MAX_ASKED; i++) {
        siginfo_t event;
        if (!needs_no_repair(tids[i]) || pm_stop_peek(tids[i], WNOHANG, &event))
            asked.tids[asked.count++] = tids[i];
    }
    if (asked.count > 0)
        pm_tracer_linger(await_all, &asked);
}
