/*
 * The tracer is a process of its own, in its own session, so it finishes whatever becomes of
 * pmprof. Should it be killed as well, the thread finishes alone: after each step here, its
 * registers point into a complete sigreturn chain. To give up at any point, the tracer therefore
 * just exits.
 */
#include "inject/remote_call.h"

#include "arch/stopped_thread.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "base/worker.h"
#include "capture/stop.h"
#include "inject/seccomp_filter.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLLOW_TIMEOUT (20 * PM_MILLISECOND)

enum { SYSCALL_STOP = SIGTRAP | 0x80, INTERRUPT_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8 };

typedef enum {
    INTERRUPTED,
    DONE,
    MISSED,
    FILTERED,
    FILTER_UNREADABLE,
    SHADOW_STACK,
    UNSUPPORTED,
    TIMED_OUT,
    FAULTED,
} Outcome;

/* In memory that pmprof shares with the tracer. */
typedef struct {
    const PmRemoteCall *request;
    int tid;
    gint64 deadline;
    Outcome outcome;
    siginfo_t event;
    gboolean is_at_entry;   /* the thread was caught entering its wait, and not in it */
    PmKernelRegisters left; /* what the thread would go on with, as a repair has left them */
    PmCalls calls;
    PmSigreturnChain chain;
} Session;

static gboolean end_with(Session *session, Outcome outcome)
{
    session->outcome = outcome;
    return FALSE;
}

/* Returns the kind of stop, or 0. */
static int await_stop(Session *session)
{
    while (!pm_stop_peek(session->tid, 0, &session->event))
        if (pm_now() >= session->deadline)
            return end_with(session, TIMED_OUT);
    return session->event.si_code == CLD_TRAPPED ? session->event.si_status : 0;
}

static gboolean write_image(const Session *session, guint64 end)
{
    const PmSigreturnChain *chain = &session->chain;
    gsize size = end - chain->base;
    return process_vm_writev(session->tid, &(struct iovec){(void *)chain->image, size}, 1,
                             &(struct iovec){GSIZE_TO_POINTER(chain->base), size}, 1,
                             0) == (ssize_t)size;
}

static gboolean is_entering(int tid, long number, guint64 *sp)
{
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) < 0)
        return FALSE;
    *sp = info.stack_pointer;
    return info.op == PTRACE_SYSCALL_INFO_ENTRY && (long)info.entry.nr == number;
}

/* Takes the stopped thread's registers, and tells whether it is at the wait that was checked. */
static gboolean is_at_wait(Session *session, const PmKernelRegisters *kernel)
{
    const PmRemoteCall *request = session->request;
    PmSyscall call;
    pm_arch_syscall(kernel, &call, &(long){0});
    PmIdleThread found = {session->tid, call.number};
    pm_arch_from_kernel(kernel, &found.registers);
    session->chain.registers = *kernel;
    pm_arch_restart_anew(&session->chain.registers);
    guint64 sp = found.registers.value[pm_arch.sp];
    return pm_idle_thread_is_same(&found, &request->idle) &&
           (request->stack_end == 0 ||
            pm_arch_thread_pointer(kernel) - sp < request->stack_end - sp);
}

/* Repairs a stop that is not a system call's. Returns whether it is one that was asked for. */
static gboolean inspect(Session *session, int stop, PmStopState *state)
{
    /* A signal that the program ignores interrupts a wait only because of the tracer. */
    if (!pm_stop_inspect(&session->event, &(PmWaitHistory){.renews_timeout = TRUE}, state))
        return FALSE;
    session->left = state->repaired;
    return stop == INTERRUPT_STOP;
}

static gboolean interrupt_at_entry(Session *session, PmStopState *state)
{
    return ptrace(PTRACE_INTERRUPT, session->tid, NULL, NULL) == 0 &&
           ptrace(PTRACE_CONT, session->tid, NULL, NULL) == 0 &&
           inspect(session, await_stop(session), state);
}

/* A busy event loop has left its wait since it was seen there, but will soon enter it again. */
static gboolean follow_to_wait(Session *session)
{
    guint64 sp;
    PmStopState state;
    while (pm_now() < session->deadline && ptrace(PTRACE_SYSCALL, session->tid, NULL, NULL) == 0) {
        session->left = (PmKernelRegisters){0};
        int stop = await_stop(session);
        if (stop != SYSCALL_STOP) {
            inspect(session, stop, &state);
            return FALSE;
        }
        if (!is_entering(session->tid, session->request->idle.syscall, &sp))
            continue;
        /* Such a kernel also hides a register at this stop, so the call must begin. */
        if (pm_arch.restarts_before_stop) {
            if (!interrupt_at_entry(session, &state))
                return FALSE;
            if (state.repair == PM_REPAIR_WAIT)
                return is_at_wait(session, &state.found);
        } else if (pm_arch_read_stopped(session->tid, &state.found) &&
                   is_at_wait(session, &state.found)) {
            return session->is_at_entry = TRUE;
        }
    }
    return FALSE;
}

static gboolean stop_at_wait(Session *session)
{
    const PmRemoteCall *request = session->request;
    PmIdleThread now;
    pm_idle_thread_read(request->process, session->tid, &now);
    if (now.syscall >= 0 && !pm_idle_thread_is_same(&now, &request->idle))
        return FALSE;
    /* Without that option, a tracer that dies at a system call's stop leaves a SIGTRAP behind. */
    if (ptrace(PTRACE_SEIZE, session->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0)
        return FALSE;
    ptrace(PTRACE_INTERRUPT, session->tid, NULL, NULL);
    PmStopState state;
    if (!inspect(session, await_stop(session), &state))
        return FALSE;
    if (state.repair == PM_REPAIR_WAIT)
        return is_at_wait(session, &state.found);
    gint64 deadline = session->deadline;
    session->deadline = pm_now() + FOLLOW_TIMEOUT;
    gboolean is_there = follow_to_wait(session);
    session->deadline = deadline;
    return is_there;
}

static gboolean check_protections(Session *session)
{
    g_autoptr(GString) status =
        pm_status_of_thread(session->request->process->task_dir, session->tid);
    if (!status)
        return end_with(session, MISSED);
    if (pm_sigreturn.has_shadow_stack(session->tid, status->str))
        return end_with(session, SHADOW_STACK);
    PmFilters filters = pm_status_number(status->str, "Seccomp") > 0
                            ? pm_seccomp_judge(session->tid)
                            : PM_FILTERS_HARMLESS;
    return filters == PM_FILTERS_HARMLESS ||
           end_with(session, filters == PM_FILTERS_HARMFUL ? FILTERED : FILTER_UNREADABLE);
}

static gboolean save_state(Session *session)
{
    PmSigreturnChain *chain = &session->chain;
    gsize size = session->calls.words * sizeof(guint64);
    /* Kernels too old for the first request give ppoll's temporary mask as the thread's own. */
    if (ptrace(PTRACE_GET_SYSCALL_INFO, session->tid, NULL, NULL) < 0 ||
        ptrace(PTRACE_GETSIGMASK, session->tid, sizeof chain->mask, &chain->mask) != 0 ||
        !pm_sigreturn.prepare(chain, session->tid, size))
        return end_with(session, UNSUPPORTED);
    pm_calls_place(&session->calls, chain->data);
    memcpy(chain->image + (chain->data - chain->base), session->calls.data, size);
    return TRUE;
}

static gboolean enter(Session *session, guint64 frame, gboolean is_at_entry)
{
    PmKernelRegisters kernel;
    pm_sigreturn.enter(&session->chain, frame, is_at_entry, &kernel);
    session->left = (PmKernelRegisters){0};
    return pm_arch_transfer_registers(PTRACE_SETREGSET, session->tid, &kernel);
}

static gboolean is_fault(int tid, int stop)
{
    siginfo_t signal;
    return (stop == SIGSEGV || stop == SIGBUS || stop == SIGILL || stop == SIGFPE) &&
           ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal) == 0 && signal.si_code > 0;
}

/* Lets the thread run until it is about to return through a frame from `lowest` up. */
static gboolean run_to_frame(Session *session, guint64 lowest)
{
    while (pm_now() < session->deadline) {
        if (ptrace(PTRACE_SYSCALL, session->tid, NULL, NULL) != 0)
            return FALSE;
        int stop = await_stop(session);
        guint64 frame;
        if (stop == SYSCALL_STOP) {
            if (is_entering(session->tid, SYS_rt_sigreturn, &frame) && frame >= lowest)
                return TRUE;
        } else if (session->outcome != FAULTED && is_fault(session->tid, stop)) {
            /* The function is abandoned, and the signal dropped. */
            session->outcome = FAULTED;
            enter(session, session->chain.after_call, FALSE);
        } else if (stop != INTERRUPT_STOP) {
            return FALSE;
        }
    }
    return end_with(session, TIMED_OUT);
}

static gboolean finish_call(Session *session, PmCall *call)
{
    PmKernelRegisters kernel;
    if (!run_to_frame(session, session->chain.after_call) ||
        !pm_arch_transfer_registers(PTRACE_GETREGSET, session->tid, &kernel))
        return FALSE;
    call->result = pm_sigreturn.result(&session->chain, &kernel);
    return TRUE;
}

/* Begins the first sigreturn chain, which asks where the thread's errno is. */
static gboolean find_errno(Session *session)
{
    PmSigreturnChain *chain = &session->chain;
    PmCall call = {session->request->errno_location};
    pm_sigreturn.plan(chain, call.function, call.argument);
    if (!write_image(session, chain->end))
        return end_with(session, MISSED);
    /* The first frame sets this mask too, but a handler could run before that. */
    guint64 mask = PM_REMOTE_CALL_MASK;
    if (!enter(session, chain->base, session->is_at_entry) ||
        ptrace(PTRACE_SETSIGMASK, session->tid, sizeof mask, &mask) != 0 ||
        !finish_call(session, &call))
        return FALSE;
    if (session->outcome == FAULTED)
        return TRUE;
    /* Half of the address is enough, since errno is near the thread pointer. */
    guint64 pointer = pm_arch_thread_pointer(&chain->registers);
    chain->errno_address = pointer + (guint64)(gint32)((guint32)call.result - (guint32)pointer);
    return pm_memory_read(&session->request->process->memory, chain->errno_address,
                          &chain->errno_value, sizeof chain->errno_value);
}

static gboolean make_call(Session *session, PmCall *call)
{
    PmSigreturnChain *chain = &session->chain;
    pm_sigreturn.plan(chain, call->function, call->argument);
    return write_image(session, chain->data) && enter(session, chain->base, TRUE) &&
           finish_call(session, call);
}

/*
 * Untraced, the thread would handle the signals that were blocked and then begin to wait. Putting
 * it back inside the system call lets them end the wait, as they would have.
 */
static void resume_wait(Session *session)
{
    PmSigreturnChain *chain = &session->chain;
    if (!run_to_frame(session, chain->after_call + 1) ||
        ptrace(PTRACE_INTERRUPT, session->tid, NULL, NULL) != 0 ||
        ptrace(PTRACE_CONT, session->tid, NULL, NULL) != 0 ||
        await_stop(session) >> 8 != PTRACE_EVENT_STOP)
        return;
    pm_arch_transfer_registers(PTRACE_SETREGSET, session->tid, &chain->registers);
    session->left = chain->registers;
    /* Stale copies of registers would look like references to a scan of the stack. */
    memset(chain->image, 0, sizeof chain->image);
    write_image(session, chain->end);
}

static void ignore_tick(int number G_GNUC_UNUSED)
{
}

/* Only SIGKILL ends the tracer, and its waits are interrupted regularly to check the deadline. */
static void isolate_tracer(void)
{
    setsid();
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_tick}, NULL);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    struct timeval tick = {.tv_usec = 10000};
    setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
}

static void make_calls(Session *session)
{
    PmCalls *calls = &session->calls;
    if (!stop_at_wait(session)) {
        session->outcome = MISSED;
        return;
    }
    if (!check_protections(session) || !save_state(session) || !find_errno(session))
        return;
    for (guint i = 0; i < calls->count && session->outcome != FAULTED; i++)
        if (!make_call(session, &calls->call[i]))
            return;
    gboolean has_data = pm_memory_read(&session->request->process->memory, session->chain.data,
                                       calls->data, calls->words * sizeof(guint64));
    resume_wait(session);
    if (has_data && session->outcome == INTERRUPTED)
        session->outcome = DONE;
}

static void trace(void *data)
{
    Session *session = data;
    isolate_tracer();
    make_calls(session);
    int stop = session->event.si_status;
    pm_repair_admit_signal(session->tid, stop < NSIG ? stop : 0, &session->left);
}

static void explain(const Session *session, GError **error)
{
    static const char *const reasons[] = {
        [INTERRUPTED] = "the call was cut short, as by a signal that stops the process",
        [FILTERED] = "its seccomp filter might kill it for a call",
        [FILTER_UNREADABLE] =
            "pmprof cannot read its seccomp filter without CAP_SYS_ADMIN, or under one of its own",
        [SHADOW_STACK] = "it has a shadow stack, which forbids a call from outside",
        [UNSUPPORTED] =
            "calls need Linux 5.3 or later, and XSAVE on x86-64 or no protection keys on AArch64",
        [FAULTED] = "the function crashed, and the thread was put back; its heap may be corrupt",
    };
    if (session->outcome == TIMED_OUT)
        pm_fail(error, PM_ERROR_UNAVAILABLE,
                "the call did not return within %s; thread %d goes back to its wait when it does",
                pm_duration_text(session->request->time_limit).text, session->tid);
    else
        pm_fail(error, PM_ERROR_UNAVAILABLE, "%s", reasons[session->outcome]);
}

static PmRemoteCallResult run_session(Session *session, PmCalls *calls, GError **error)
{
    pid_t tracer = pm_worker_start(trace, session, error);
    if (tracer < 0)
        return PM_REMOTE_CALL_FAILED;
    TEMP_FAILURE_RETRY(waitpid(tracer, NULL, 0));
    if (session->outcome == MISSED)
        return PM_REMOTE_CALL_MISSED;
    if (session->outcome != DONE) {
        explain(session, error);
        return PM_REMOTE_CALL_FAILED;
    }
    *calls = session->calls;
    return PM_REMOTE_CALL_DONE;
}

PmRemoteCallResult pm_remote_call(const PmRemoteCall *request, PmCalls *calls, GError **error)
{
    Session *session =
        mmap(NULL, sizeof *session, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (session == MAP_FAILED) {
        pm_fail_errno(error, "cannot share memory with a tracer");
        return PM_REMOTE_CALL_FAILED;
    }
    *session = (Session){request, request->idle.tid, pm_now() + request->time_limit,
                         .calls = *calls, .chain.code = request->code};
    PmRemoteCallResult result = run_session(session, calls, error);
    munmap(session, sizeof *session);
    return result;
}
