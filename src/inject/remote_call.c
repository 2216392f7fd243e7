/*
 * The tracer is a process of its own, in its own session, so it finishes whatever becomes of
 * pmprof. Should it be killed as well, the thread finishes alone: after each step here, its
 * registers lead along a whole detour. To give up at any point, the tracer therefore just exits.
 */
#include "inject/remote_call.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "base/worker.h"
#include "inject/seccomp_filter.h"
#include "capture/stop.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLLOWING_TIME (20 * PM_MILLISECOND)

enum { SYSCALL_STOP = SIGTRAP | 0x80, INTERRUPT_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8 };

typedef enum {
    LOST,
    DONE,
    MISSED,
    FILTERED,
    FILTER_UNREADABLE,
    SHADOW_STACK,
    UNSUPPORTED,
    OVERDUE,
    FAULTED,
} Outcome;

/* In memory that pmprof shares with the tracer. */
typedef struct {
    const PmLoan *loan;
    int tid;
    gint64 deadline;
    Outcome outcome;
    siginfo_t event;
    gboolean is_at_entry; /* the thread was caught entering its wait, and not in it */
    PmCalls calls;
    PmDetour detour;
} Errand;

static gboolean end_with(Errand *errand, Outcome outcome)
{
    errand->outcome = outcome;
    return FALSE;
}

static gboolean move_registers(enum __ptrace_request request, int tid, PmKernelRegisters *kernel)
{
    return ptrace(request, tid, NT_PRSTATUS,
                  &(struct iovec){kernel, pm_arch.kernel_register_bytes}) == 0;
}

/* Returns the kind of stop, or 0. */
static int await_stop(Errand *errand)
{
    while (!pm_stop_peek(errand->tid, 0, &errand->event))
        if (pm_now() >= errand->deadline)
            return end_with(errand, OVERDUE);
    return errand->event.si_code == CLD_TRAPPED ? errand->event.si_status : 0;
}

static gboolean write_image(const Errand *errand, guint64 end)
{
    const PmDetour *detour = &errand->detour;
    gsize size = end - detour->base;
    return process_vm_writev(errand->tid, &(struct iovec){(void *)detour->image, size}, 1,
                             &(struct iovec){GSIZE_TO_POINTER(detour->base), size}, 1,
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

/* Takes the stopped thread's registers, and tells whether it is at the wait that was studied. */
static gboolean is_in_place(Errand *errand)
{
    const PmLoan *loan = errand->loan;
    PmKernelRegisters *kernel = &errand->detour.registers;
    PmParked found = {errand->tid};
    long result;
    if (!move_registers(PTRACE_GETREGSET, errand->tid, kernel))
        return FALSE;
    pm_arch_from_kernel(kernel, &found.registers);
    pm_arch_syscall(kernel, &found.syscall, &result);
    guint64 sp = found.registers.value[pm_arch.sp];
    return pm_parked_is_same(&found, &loan->parked) &&
           (loan->stack_end == 0 || pm_arch_thread_pointer(kernel) - sp < loan->stack_end - sp);
}

/* A busy event loop has left its wait since it was seen there, but will soon enter it again. */
static gboolean follow_to_wait(Errand *errand)
{
    gint64 deadline = errand->deadline;
    errand->deadline = pm_now() + FOLLOWING_TIME;
    guint64 sp;
    while (pm_now() < errand->deadline && ptrace(PTRACE_SYSCALL, errand->tid, NULL, NULL) == 0) {
        if (await_stop(errand) != SYSCALL_STOP) {
            /* A signal that the program ignores interrupts a wait only because of the tracer. */
            pm_stop_inspect(&errand->event, &(PmWaitHistory){.renews_timeout = TRUE},
                            &(PmStopState){0});
            return FALSE;
        }
        if (is_entering(errand->tid, errand->loan->parked.syscall, &sp) && is_in_place(errand)) {
            pm_arch_set_syscall_result(&errand->detour.registers, -ERESTARTNOHAND);
            errand->is_at_entry = TRUE;
            errand->deadline = deadline;
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean stop_in_place(Errand *errand)
{
    const PmLoan *loan = errand->loan;
    PmParked now;
    pm_parked_read(loan->process, errand->tid, &now);
    if (now.syscall >= 0 && !pm_parked_is_same(&now, &loan->parked))
        return FALSE;
    /* Without that option, a tracer that dies at a system call's stop leaves a SIGTRAP behind. */
    if (ptrace(PTRACE_SEIZE, errand->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0)
        return FALSE;
    ptrace(PTRACE_INTERRUPT, errand->tid, NULL, NULL);
    int stop = await_stop(errand);
    PmStopState state;
    if (!pm_stop_inspect(&errand->event, &(PmWaitHistory){.renews_timeout = TRUE}, &state) ||
        stop != INTERRUPT_STOP)
        return FALSE;
    return state.repair == PM_REPAIR_WAIT ? is_in_place(errand) : follow_to_wait(errand);
}

static gboolean check_protections(Errand *errand)
{
    g_autoptr(GString) status = pm_status_of_thread(errand->loan->process->task_dir, errand->tid);
    if (!status)
        return end_with(errand, MISSED);
    const char *features = pm_status_field(status->str, "x86_Thread_features");
    if (features && memmem(features, strcspn(features, "\n"), "shstk", strlen("shstk")))
        return end_with(errand, SHADOW_STACK);
    PmFilters filters = pm_status_number(status->str, "Seccomp") > 0 ? pm_seccomp_judge(errand->tid)
                                                                     : PM_FILTERS_HARMLESS;
    return filters == PM_FILTERS_HARMLESS ||
           end_with(errand, filters == PM_FILTERS_HARMFUL ? FILTERED : FILTER_UNREADABLE);
}

static gboolean save_state(Errand *errand)
{
    PmDetour *detour = &errand->detour;
    gsize size = errand->calls.words * sizeof(guint64);
    /* Kernels too old for the first request give ppoll's passing mask as the thread's own. */
    if (ptrace(PTRACE_GET_SYSCALL_INFO, errand->tid, NULL, NULL) < 0 ||
        ptrace(PTRACE_GETSIGMASK, errand->tid, sizeof detour->mask, &detour->mask) != 0 ||
        !pm_detour_prepare(detour, errand->tid, size))
        return end_with(errand, UNSUPPORTED);
    pm_calls_place(&errand->calls, detour->data);
    memcpy(detour->image + (detour->data - detour->base), errand->calls.data, size);
    return TRUE;
}

static gboolean enter(Errand *errand, guint64 frame, gboolean is_at_entry)
{
    PmKernelRegisters kernel;
    pm_detour_enter(&errand->detour, frame, is_at_entry, &kernel);
    return move_registers(PTRACE_SETREGSET, errand->tid, &kernel);
}

static gboolean is_fault(int tid, int stop)
{
    siginfo_t signal;
    return (stop == SIGSEGV || stop == SIGBUS || stop == SIGILL || stop == SIGFPE) &&
           ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal) == 0 && signal.si_code > 0;
}

/* Lets the thread run until it is about to return through a frame from `lowest` up. */
static gboolean run_to_frame(Errand *errand, guint64 lowest)
{
    while (pm_now() < errand->deadline) {
        if (ptrace(PTRACE_SYSCALL, errand->tid, NULL, NULL) != 0)
            return FALSE;
        int stop = await_stop(errand);
        guint64 frame;
        if (stop == SYSCALL_STOP) {
            if (is_entering(errand->tid, SYS_rt_sigreturn, &frame) && frame >= lowest)
                return TRUE;
        } else if (errand->outcome != FAULTED && is_fault(errand->tid, stop)) {
            /* The function is abandoned, and the signal dropped. */
            errand->outcome = FAULTED;
            enter(errand, errand->detour.mending, FALSE);
        } else if (stop != INTERRUPT_STOP) {
            return FALSE;
        }
    }
    return end_with(errand, OVERDUE);
}

static gboolean finish_call(Errand *errand, PmCall *call)
{
    PmKernelRegisters kernel;
    if (!run_to_frame(errand, errand->detour.mending) ||
        !move_registers(PTRACE_GETREGSET, errand->tid, &kernel))
        return FALSE;
    call->result = pm_detour_result(&errand->detour, &kernel);
    return TRUE;
}

/* Begins the first detour, which asks where the thread's errno is. */
static gboolean set_out(Errand *errand)
{
    PmDetour *detour = &errand->detour;
    PmCall call = {errand->loan->errno_location};
    pm_detour_plan(detour, &call);
    if (!write_image(errand, detour->end))
        return end_with(errand, MISSED);
    /* The first frame sets this mask too, but a handler could run before that. */
    guint64 mask = PM_DETOUR_MASK;
    if (!enter(errand, detour->base, errand->is_at_entry) ||
        ptrace(PTRACE_SETSIGMASK, errand->tid, sizeof mask, &mask) != 0 ||
        !finish_call(errand, &call))
        return FALSE;
    if (errand->outcome == FAULTED)
        return TRUE;
    /* Half of the address is enough, since errno is near the thread pointer. */
    guint64 pointer = pm_arch_thread_pointer(&detour->registers);
    detour->errno_address = pointer + (guint64)(gint32)((guint32)call.result - (guint32)pointer);
    return pm_memory_read(&errand->loan->process->memory, detour->errno_address,
                          &detour->errno_value, sizeof detour->errno_value);
}

static gboolean make_call(Errand *errand, PmCall *call)
{
    PmDetour *detour = &errand->detour;
    pm_detour_plan(detour, call);
    return write_image(errand, detour->data) && enter(errand, detour->base, TRUE) &&
           finish_call(errand, call);
}

/*
 * Alone, the thread would handle the signals that were held back and then begin to wait. Putting
 * it back inside the system call lets them end the wait, as they would have.
 */
static void come_back(Errand *errand)
{
    PmDetour *detour = &errand->detour;
    if (!run_to_frame(errand, detour->mending + 1) ||
        ptrace(PTRACE_INTERRUPT, errand->tid, NULL, NULL) != 0 ||
        ptrace(PTRACE_CONT, errand->tid, NULL, NULL) != 0 ||
        await_stop(errand) >> 8 != PTRACE_EVENT_STOP)
        return;
    move_registers(PTRACE_SETREGSET, errand->tid, &detour->registers);
    /* Stale copies of registers would look like references to a scan of the stack. */
    memset(detour->image, 0, sizeof detour->image);
    write_image(errand, detour->end);
}

static void ignore_tick(int number G_GNUC_UNUSED)
{
}

/* Only SIGKILL ends the tracer, and its waits are broken off now and then for the deadline. */
static void stand_apart(void)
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

static void trace(void *data)
{
    Errand *errand = data;
    PmCalls *calls = &errand->calls;
    stand_apart();
    if (!stop_in_place(errand)) {
        errand->outcome = MISSED;
        return;
    }
    if (!check_protections(errand) || !save_state(errand) || !set_out(errand))
        return;
    for (guint i = 0; i < calls->count && errand->outcome != FAULTED; i++)
        if (!make_call(errand, &calls->call[i]))
            return;
    gboolean has_data = pm_memory_read(&errand->loan->process->memory, errand->detour.data,
                                       calls->data, calls->words * sizeof(guint64));
    come_back(errand);
    if (has_data && errand->outcome == LOST)
        errand->outcome = DONE;
}

static void explain(const Errand *errand, GError **error)
{
    static const char *const reasons[] = {
        [LOST] = "the call was cut short, as by a signal that stops the process",
        [FILTERED] = "its seccomp filter might kill it for a call",
        [FILTER_UNREADABLE] =
            "pmprof cannot read its seccomp filter without CAP_SYS_ADMIN, or under one of its own",
        [SHADOW_STACK] = "it has a shadow stack, which forbids a call from outside",
        [UNSUPPORTED] = "calls need Linux 5.3 or later, and a processor with XSAVE",
        [FAULTED] = "the function crashed, and the thread was put back; its heap may be corrupt",
    };
    if (errand->outcome == OVERDUE)
        pm_fail(error, PM_ERROR_UNAVAILABLE,
                "the call did not return within %s; thread %d goes back to its wait when it does",
                pm_duration_text(errand->loan->time_limit).text, errand->tid);
    else
        pm_fail(error, PM_ERROR_UNAVAILABLE, "%s", reasons[errand->outcome]);
}

static PmBorrowResult run_errand(Errand *errand, PmCalls *calls, GError **error)
{
    pid_t tracer = pm_worker_start(trace, errand, error);
    if (tracer < 0)
        return PM_BORROW_FAILED;
    TEMP_FAILURE_RETRY(waitpid(tracer, NULL, 0));
    if (errand->outcome == MISSED)
        return PM_BORROW_MISSED;
    if (errand->outcome != DONE) {
        explain(errand, error);
        return PM_BORROW_FAILED;
    }
    *calls = errand->calls;
    return PM_BORROW_DONE;
}

PmBorrowResult pm_borrow(const PmLoan *loan, PmCalls *calls, GError **error)
{
    Errand *errand =
        mmap(NULL, sizeof *errand, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (errand == MAP_FAILED) {
        pm_fail_errno(error, "cannot share memory with a tracer");
        return PM_BORROW_FAILED;
    }
    *errand = (Errand){loan, loan->parked.tid, pm_now() + loan->time_limit, .calls = *calls,
                       .detour.code = loan->code};
    PmBorrowResult result = run_errand(errand, calls, error);
    munmap(errand, sizeof *errand);
    return result;
}
