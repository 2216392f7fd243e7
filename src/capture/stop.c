#include "capture/stop.h"

#include "arch/stopped_thread.h"
#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

/*
 * WNOWAIT leaves the event with the kernel. So a signal that is on its way to the thread still
 * arrives if pmprof is killed now, and the exit status of a child is left for whoever reaps it.
 */
gboolean pm_stop_peek(int tid, int flags, siginfo_t *event)
{
    *event = (siginfo_t){0};
    if (waitid(tid != 0 ? P_PID : P_ALL, (id_t)tid, event,
               WSTOPPED | WEXITED | WNOWAIT | __WALL | flags) != 0)
        return errno != EINTR;
    return event->si_pid != 0;
}

gboolean pm_stop_await_switch(int tid)
{
    /* Any request waits for that. */
    return ptrace(PTRACE_GETEVENTMSG, tid, NULL, &(unsigned long){0}) == 0;
}

gboolean pm_stop_reap(const siginfo_t *event)
{
    /* Only a process's first thread is found by this, and its status is for its parent. */
    int tid = event->si_pid;
    return tid != 0 && event->si_code != CLD_TRAPPED && tgkill(tid, tid, 0) != 0 &&
           errno == ESRCH &&
           waitid(P_PID, (id_t)tid, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL) == 0;
}

void pm_stop_reap_all(void)
{
    /* __WCLONE leaves out pmprof's own children, but no tracee. */
    siginfo_t event;
    do
        event = (siginfo_t){0};
    while (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0 &&
           pm_stop_reap(&event));
}

gboolean pm_stop_seize(int tid)
{
    return ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0;
}

void pm_stop_interrupt(int tid)
{
    /* If it fails, the thread is exiting, which is the event that will come. */
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

gboolean pm_stop_ask(int tid)
{
    if (!pm_stop_seize(tid))
        return FALSE;
    pm_stop_interrupt(tid);
    return TRUE;
}

gsize pm_stop_read_regset(int tid, guint type, void *bytes, gsize capacity)
{
    struct iovec part = {bytes, capacity};
    return ptrace(PTRACE_GETREGSET, tid, GUINT_TO_POINTER(type), &part) == 0 ? part.iov_len : 0;
}

gboolean pm_stop_inspect(const siginfo_t *event, const PmWaitHistory *history, PmStopState *state)
{
    int tid = event->si_pid;
    if (event->si_code != CLD_TRAPPED || !pm_arch_read_stopped(tid, &state->found))
        return FALSE;
    state->in_syscall = pm_arch_syscall(&state->found, &(PmSyscall){0}, &(long){0});
    state->thread_pointer = pm_arch_thread_pointer(&state->found);
    pm_arch_from_kernel(&state->found, &state->registers);
    state->repaired = state->found;
    /* What job control did to the call stays done. A repair there would renew its timeout. */
    gboolean is_job_control =
        event->si_status >> 8 == PTRACE_EVENT_STOP && (event->si_status & 0xff) != SIGTRAP;
    state->repair = is_job_control && pm_arch.restarts_before_stop
                        ? PM_REPAIR_NONE
                        : pm_repair(tid, history, &state->repaired);
    return TRUE;
}

/* Any stop will do. A signal's is handed back; the kernel itself renews one by job control. */
static long signal_of(const siginfo_t *event)
{
    return event->si_status >> 8 == PTRACE_EVENT_STOP ? 0 : event->si_status;
}

static gboolean resume(enum __ptrace_request request, const siginfo_t *event,
                       const PmStopState *state)
{
    pm_repair_admit_signal(event->si_pid, (int)signal_of(event), &state->repaired);
    return ptrace(request, event->si_pid, NULL, signal_of(event)) == 0;
}

gboolean pm_stop_release(const siginfo_t *event, const PmStopState *state)
{
    return resume(PTRACE_DETACH, event, state);
}

gboolean pm_stop_continue(const siginfo_t *event, const PmStopState *state)
{
    return (event->si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) || signal_of(event) != 0) &&
           resume(PTRACE_CONT, event, state);
}

gboolean pm_stop_let_go(const siginfo_t *event, const PmWaitHistory *history)
{
    PmStopState state;
    return pm_stop_inspect(event, history, &state) && pm_stop_release(event, &state);
}

gboolean pm_stop_await_any(gint64 deadline, siginfo_t *event)
{
    while (!pm_stop_peek(0, __WNOTHREAD, event))
        if (pm_now() >= deadline)
            return FALSE;
    return event->si_pid != 0;
}

gboolean pm_stop_check_allowed(GError **error)
{
    static gboolean can_repair;
    /* No process has PID 0, so only a filter gives any other answer. */
    if (ptrace(PTRACE_SEIZE, 0, NULL, NULL) == 0 || errno != ESRCH)
        return pm_fail(
            error, PM_ERROR_DENIED,
            "cannot attach: a seccomp filter on pmprof denies ptrace.\n"
            "Fix: allow ptrace in the seccomp profile; with Docker, --cap-add SYS_PTRACE.");
    can_repair = can_repair || pm_arch_can_repair();
    return can_repair || pm_fail(error, PM_ERROR_UNAVAILABLE,
                                 "cannot attach: this kernel does not show a stopped thread's "
                                 "system call, so a stop could change it.\n"
                                 "Fix: use Linux 5.3 or later, outside gVisor.");
}
