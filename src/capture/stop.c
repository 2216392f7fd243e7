#include "capture/stop.h"

#include "base/clock.h"
#include "base/error.h"

#include <elf.h>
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

static guint64 read_thread_pointer(int tid, const PmKernelRegisters *kernel)
{
    guint64 pointer = pm_arch_thread_pointer(kernel);
    if (pm_arch.tls.regset != 0)
        pm_stop_read_regset(tid, (guint)pm_arch.tls.regset, &pointer, sizeof pointer);
    return pointer;
}

gboolean pm_stop_inspect(const siginfo_t *event, const PmWaitHistory *history, PmStopState *state)
{
    int tid = event->si_pid;
    PmKernelRegisters kernel;
    if (event->si_code != CLD_TRAPPED ||
        pm_stop_read_regset(tid, NT_PRSTATUS, &kernel, pm_arch.kernel_register_bytes) == 0)
        return FALSE;
    long number, result;
    state->in_syscall = pm_arch_syscall(&kernel, &number, &result);
    state->thread_pointer = read_thread_pointer(tid, &kernel);
    pm_arch_from_kernel(&kernel, &state->registers);
    state->repair = pm_repair(tid, history, &kernel);
    return TRUE;
}

/* Any stop will do. A signal's is handed back; the kernel itself renews one by job control. */
static long signal_of(const siginfo_t *event)
{
    return event->si_status >> 8 == PTRACE_EVENT_STOP ? 0 : event->si_status;
}

gboolean pm_stop_release(const siginfo_t *event)
{
    return ptrace(PTRACE_DETACH, event->si_pid, NULL, signal_of(event)) == 0;
}

gboolean pm_stop_continue(const siginfo_t *event)
{
    return (event->si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) || signal_of(event) != 0) &&
           ptrace(PTRACE_CONT, event->si_pid, NULL, signal_of(event)) == 0;
}

gboolean pm_stop_let_go(const siginfo_t *event, const PmWaitHistory *history)
{
    return pm_stop_inspect(event, history, &(PmStopState){0}) && pm_stop_release(event);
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
    /* No process has PID 0, so only a filter gives any other answer. */
    if (ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno == ESRCH)
        return TRUE;
    return pm_fail(error, PM_ERROR_DENIED,
                   "cannot attach: a seccomp filter on pmprof denies ptrace.\n"
                   "Fix: allow ptrace in the seccomp profile; with Docker, --cap-add SYS_PTRACE.");
}
