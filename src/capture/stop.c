#include "capture/stop.h"

#include "base/clock.h"
#include "base/error.h"
#include "proc/stat.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* A thread on another CPU stops within microseconds; waking from a wait would take longer. */
#define SPIN_TIME (100 * PM_MICROSECOND)

/* The calls that a stop makes fail with EINTR, and that have done nothing when they do. */
static gboolean may_repeat(long number)
{
    static const long numbers[] = {
#ifdef SYS_epoll_wait
        SYS_epoll_wait,
#endif
        SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,    SYS_semtimedop,
        SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,  SYS_connect,
        SYS_read,         SYS_readv,          SYS_preadv2,         SYS_recvfrom, SYS_recvmsg,
        SYS_recvmmsg,     SYS_write,          SYS_writev,          SYS_pwritev2, SYS_sendto,
        SYS_sendmsg,      SYS_sendmmsg,       SYS_sendfile,        SYS_splice,
    };
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (numbers[i] == number)
            return TRUE;
    return FALSE;
}

/*
 * The thread may have entered a wait since it was seen running, and the stop has then broken it
 * off. ERESTARTNOHAND makes the kernel repeat the call, unless a signal handler really runs. That
 * renews its timeout, by the microseconds for which it had waited. The kernel's own way to resume
 * a timed wait, restart_syscall, is one that a seccomp filter may punish with death.
 *
 * Returns whether the thread was in a wait.
 */
static gboolean hide_interruption(int tid, gboolean may_resume, PmKernelRegisters *kernel)
{
    long number, result;
    if (!pm_arch_syscall(kernel, &number, &result))
        return FALSE;
    if ((result == -EINTR && may_repeat(number)) ||
        (result == -ERESTART_RESTARTBLOCK && number != SYS_restart_syscall && !may_resume)) {
        pm_arch_set_syscall_result(kernel, -ERESTARTNOHAND);
        ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
               &(struct iovec){kernel, pm_arch.kernel_register_bytes});
        return TRUE;
    }
    return result == -ERESTARTSYS || result == -ERESTARTNOHAND || result == -ERESTART_RESTARTBLOCK;
}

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

static gboolean may_yet_stop(const PmStopRequest *request)
{
    PmStat stat;
    return pm_now() < request->deadline &&
           pm_stat_of_thread(request->task_dir, request->tid, &stat) &&
           (stat.state == 'R' || stat.state == 't');
}

/* `*running_at` is moved up if the thread is found not to have stopped for a long time. */
static gboolean await_stop(const PmStopRequest *request, siginfo_t *event, gint64 *running_at)
{
    while (request->is_elsewhere && pm_now() < *running_at + SPIN_TIME)
        if (pm_stop_peek(request->tid, WNOHANG, event))
            return TRUE;

    while (!pm_stop_peek(request->tid, 0, event) && may_yet_stop(request))
        *running_at = pm_now();

    /* One more look: a thread that is given up in its stop would keep an EINTR. */
    return event->si_pid != 0 || pm_stop_peek(request->tid, WNOHANG, event);
}

gboolean pm_stop_ask(int tid)
{
    /* If the interrupt fails, the thread is exiting, which is the event that will come. */
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return FALSE;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return TRUE;
}

static guint64 read_thread_pointer(int tid, const PmKernelRegisters *kernel)
{
    guint64 pointer = pm_arch_thread_pointer(kernel);
    if (pm_arch.tls.regset != 0)
        ptrace(PTRACE_GETREGSET, tid, (long)pm_arch.tls.regset,
               &(struct iovec){&pointer, sizeof pointer});
    return pointer;
}

gboolean pm_stop_inspect(const siginfo_t *event, gboolean may_resume, PmStopState *state)
{
    int tid = event->si_pid;
    PmKernelRegisters kernel;
    if (event->si_code != CLD_TRAPPED ||
        ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS,
               &(struct iovec){&kernel, pm_arch.kernel_register_bytes}) != 0)
        return FALSE;
    long number, result;
    state->in_syscall = pm_arch_syscall(&kernel, &number, &result);
    state->was_waiting = hide_interruption(tid, may_resume, &kernel);
    pm_arch_from_kernel(&kernel, &state->registers);
    state->thread_pointer = read_thread_pointer(tid, &kernel);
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
    return event->si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) &&
           ptrace(PTRACE_CONT, event->si_pid, NULL, NULL) == 0;
}

PmStopResult pm_stop_serve(const PmStopRequest *request, const siginfo_t *event)
{
    PmStopState state;
    if (!pm_stop_inspect(event, FALSE, &state))
        return PM_STOP_ABANDONED;
    request->visit(&state.registers, state.thread_pointer, request->data);
    if (!pm_stop_release(event))
        return PM_STOP_ABANDONED;
    return state.was_waiting ? PM_STOP_DONE_WAITING : PM_STOP_DONE;
}

gboolean pm_stop_await_any(gint64 deadline, siginfo_t *event)
{
    while (!pm_stop_peek(0, __WNOTHREAD, event))
        if (pm_now() >= deadline)
            return FALSE;
    return event->si_pid != 0;
}

PmStopResult pm_stop_thread(const PmStopRequest *request, gint64 *pause)
{
    *pause = 0;
    if (ptrace(PTRACE_SEIZE, request->tid, NULL, NULL) != 0)
        return PM_STOP_REFUSED;
    pm_ambush_await(request->ambush);
    gint64 running_at = pm_now();
    ptrace(PTRACE_INTERRUPT, request->tid, NULL, NULL);
    pm_ambush_release(request->ambush);
    siginfo_t event;
    if (!await_stop(request, &event, &running_at))
        return PM_STOP_ABANDONED;
    PmStopResult result = pm_stop_serve(request, &event);
    *pause = pm_now() - running_at;
    return result;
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
