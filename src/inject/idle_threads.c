#include "inject/idle_threads.h"

#include "arch/sigreturn_chain.h"
#include "arch/syscall.h"
#include "base/clock.h"
#include "base/error.h"
#include "capture/thread.h"

#include <sys/syscall.h>

#define POLL_INTERVAL (500 * PM_MICROSECOND)
#define SCAN_INTERVAL (20 * PM_MILLISECOND)
#define MAX_WAIT_AGE (5 * PM_MILLISECOND)

enum { MAX_WATCHED = 32, SCAN_DUTY = 20 };

typedef struct {
    PmThread *thread;
    guint64 run_count; /* when it was last seen idle; else 0 */
    gint64 seen_at;
} Watched;

struct PmIdleThreads {
    const PmProcess *process;
    GArray *watched;
    guint next;
    gint64 scan_at;
    int in_call; /* a thread that is still in an earlier call, or 0 */
    gboolean saw_timed_wait;
};

static gboolean is_idle_wait(long syscall)
{
    switch (syscall) {
#ifdef SYS_poll
    case SYS_poll:
    case SYS_pause:
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_rt_sigsuspend:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return TRUE;
    default:
        return FALSE;
    }
}

/* Leaves `syscall` at -1 if the thread is running. */
gboolean pm_idle_thread_read(const PmProcess *process, int tid, PmIdleThread *idle)
{
    PmThread thread = {.tid = tid, .rest.call.number = -1};
    pm_thread_read_resting_registers(&thread, process->task_dir);
    *idle = (PmIdleThread){tid, thread.rest.call.number, thread.registers};
    return is_idle_wait(idle->syscall);
}

gboolean pm_idle_thread_is_same(const PmIdleThread *a, const PmIdleThread *b)
{
    return a->tid == b->tid && a->syscall == b->syscall && a->registers.pc == b->registers.pc &&
           a->registers.value[pm_arch.sp] == b->registers.value[pm_arch.sp];
}

static void watched_deinit(void *watched)
{
    pm_thread_destroy(((Watched *)watched)->thread);
}

PmIdleThreads *pm_idle_threads_create(const PmProcess *process)
{
    PmIdleThreads *finder = g_new(PmIdleThreads, 1);
    *finder = (PmIdleThreads){process, g_array_new(FALSE, FALSE, sizeof(Watched))};
    g_array_set_clear_func(finder->watched, watched_deinit);
    return finder;
}

void pm_idle_threads_destroy(PmIdleThreads *finder)
{
    g_array_unref(finder->watched);
    g_free(finder);
}

static gboolean is_in_remote_call(const PmProcess *process, int tid)
{
    g_autoptr(GString) status = pm_status_of_thread(process->task_dir, tid);
    return status && pm_status_mask(status->str, "SigBlk") == PM_REMOTE_CALL_MASK;
}

static gboolean is_watched(const PmIdleThreads *finder, int tid)
{
    for (guint i = 0; i < finder->watched->len; i++)
        if (g_array_index(finder->watched, Watched, i).thread->tid == tid)
            return TRUE;
    return FALSE;
}

/* Adds to the threads that are watched. Returns one that is still in an earlier call, or 0. */
static int scan(PmIdleThreads *finder)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(finder->process->task_dir, tids);
    for (guint i = 0; i < tids->len; i++) {
        int tid = g_array_index(tids, int, i);
        if (is_in_remote_call(finder->process, tid))
            return tid;
        PmIdleThread idle;
        if (finder->watched->len < MAX_WATCHED && !is_watched(finder, tid) &&
            (pm_idle_thread_read(finder->process, tid, &idle) ||
             (idle.syscall < 0 && finder->watched->len < MAX_WATCHED / 2)))
            g_array_append_vals(finder->watched, &(Watched){pm_thread_create(tid)}, 1);
    }
    return 0;
}

/*
 * A wait counts as new only if the thread was seen in an earlier one. So a wait that pmprof has
 * renewed runs to its end before the next call, however often calls are made.
 */
static gboolean poll_thread(PmIdleThreads *finder, Watched *watched, PmIdleThread *idle)
{
    const PmProcess *process = finder->process;
    Watched before = *watched;
    watched->seen_at = pm_now();
    if (!pm_idle_thread_read(process, watched->thread->tid, idle))
        return FALSE;
    PmSyscall call = pm_syscall_of(idle->syscall, &idle->registers);
    idle->is_ready = pm_syscall_timeout_place(&call).form == PM_TIMEOUT_NONE;
    if (idle->is_ready)
        return TRUE;
    finder->saw_timed_wait = TRUE;
    watched->run_count = pm_thread_run_count(watched->thread, process->task_dir);
    idle->is_ready = before.run_count != 0 && watched->run_count > before.run_count &&
                     pm_now() - before.seen_at < MAX_WAIT_AGE;
    return idle->is_ready || before.run_count == 0;
}

static gboolean explain(const PmIdleThreads *finder, GError **error)
{
    if (finder->in_call != 0)
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "thread %d is still in an earlier call",
                       finder->in_call);
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   finder->saw_timed_wait
                       ? "no thread is safe: a call would put off the timeout of those that wait"
                       : "no thread is safe: none waits in epoll_wait, poll, select or a sleep");
}

static void await_next_round(PmIdleThreads *finder)
{
    if (finder->scan_at != 0)
        pm_sleep(POLL_INTERVAL);
    gint64 began = pm_now();
    if (began >= finder->scan_at) {
        finder->in_call = scan(finder);
        finder->scan_at = began + MAX(SCAN_INTERVAL, (pm_now() - began) * SCAN_DUTY);
    }
    finder->next = 0;
}

gboolean pm_idle_threads_next(PmIdleThreads *finder, gint64 deadline, PmIdleThread *idle,
                              GError **error)
{
    while (pm_now() < deadline) {
        if (finder->next == finder->watched->len || finder->in_call != 0)
            await_next_round(finder);
        else if (poll_thread(finder, &g_array_index(finder->watched, Watched, finder->next++),
                             idle))
            return TRUE;
    }
    return explain(finder, error);
}
