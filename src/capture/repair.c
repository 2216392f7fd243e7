#include "capture/repair.h"

#include "arch/stopped_thread.h"
#include "base/clock.h"
#include "capture/remainder.h"
#include "proc/fd.h"
#include "proc/process.h"
#include "proc/stat.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

typedef struct {
    PmTaskMemory memory;
    const PmWaitHistory *history;
    PmKernelRegisters *kernel;
    PmSyscall call; /* the one that was interrupted: the program's, or a step of the trampoline */
    long result;
    gboolean is_step;
    PmTrampolineStep step;
    PmRemainder remainder;
} Repair;

/*
 * A call such as epoll_pwait leaves its own signal mask in force for the handler that ends it.
 * With the thread's mask put back, such a signal waits for the call that is made again.
 */
static void restore_mask(int tid)
{
    guint64 mask;
    /* Kernels too old for the first request give the call's mask as the thread's. */
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, NULL, NULL) >= 0 &&
        ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

static void store_registers(const Repair *repair)
{
    pm_arch_transfer_registers(PTRACE_SETREGSET, repair->memory.tid, repair->kernel);
    if (pm_arch_is_rewound(repair->kernel))
        restore_mask(repair->memory.tid);
}

static void set_result(const Repair *repair, long result)
{
    pm_arch_set_syscall_result(repair->kernel, result);
    store_registers(repair);
}

/* A thread that is in the trampoline gets a second frame, so that one write makes the switch. */
static guint64 place_frame(const Repair *repair)
{
    guint64 first =
        (repair->remainder.frame.exit.sp - pm_arch.red_zone - sizeof(PmTrampolineFrame)) & -16;
    gboolean is_taken =
        repair->is_step && repair->step.exit_at == first + offsetof(PmTrampolineFrame, exit);
    return is_taken ? (first - sizeof(PmTrampolineFrame)) & -16 : first;
}

/* A goroutine's stack can end just below, with no guard page. Its bounds open its descriptor. */
static gboolean has_room(const Repair *repair)
{
    const PmRemainder *remainder = &repair->remainder;
    guint64 candidates[2], bounds[2], sp = remainder->frame.exit.sp;
    pm_arch_find_goroutine(repair->kernel, remainder->memory, candidates);
    for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (pm_memory_read(remainder->memory, candidates[i], bounds, sizeof bounds) &&
            remainder->frame_at < bounds[0] && bounds[0] < sp && sp < bounds[1] &&
            (bounds[1] - bounds[0]) % 2048 == 0)
            return FALSE;
    return TRUE;
}

static gboolean write_memory(int tid, guint64 address, const void *bytes, gsize size)
{
    return process_vm_writev(tid, &(struct iovec){(void *)bytes, size}, 1,
                             &(struct iovec){GSIZE_TO_POINTER(address), size}, 1,
                             0) == (ssize_t)size;
}

static gboolean enter_trampoline(Repair *repair)
{
    PmRemainder *remainder = &repair->remainder;
    int tid = remainder->tid;
    guint64 code = has_room(repair)
                       ? pm_trampoline_install(tid, remainder->memory, &remainder->frame.exit)
                       : 0;
    /* Unlike the write, this makes the first thread's stack grow. */
    ptrace(PTRACE_PEEKDATA, tid, remainder->frame_at, NULL);
    if (code == 0 ||
        !write_memory(tid, remainder->frame_at, &remainder->frame, sizeof remainder->frame))
        return FALSE;
    pm_trampoline.enter(code, remainder->frame_at, &remainder->frame.steps[0].call, repair->kernel);
    store_registers(repair);
    return TRUE;
}

/* What is left of the interrupted call's timeout; -1 if there is no reason to change it. */
static gint64 time_left(const Repair *repair)
{
    gint64 waited = repair->remainder.waited;
    gint64 timeout = waited > 0 ? pm_syscall_timeout(&repair->call, &repair->memory.memory) : -1;
    return timeout < 0 ? -1 : MAX(timeout - waited, 0);
}

/* A call that a filter has trapped was never made, and has its own number for a result. */
static gboolean was_trapped(const Repair *repair)
{
    if (repair->result != repair->call.number)
        return FALSE;
    char status[4096];
    siginfo_t signal = {0};
    ptrace(PTRACE_GETSIGINFO, repair->memory.tid, NULL, &signal);
    pm_proc_read_text(repair->memory.tid, "status", status, sizeof status);
    return signal.si_signo == SIGSYS || (pm_status_mask(status, "SigPnd") >> (SIGSYS - 1) & 1);
}

static gboolean shorten_wait(Repair *repair)
{
    PmRemainder *remainder = &repair->remainder;
    gint64 left = time_left(repair);
    if (left < 0)
        return FALSE;
    if (remainder->frame.exit.result == 0)
        pm_remainder_plan_repeat(remainder);
    else if (!pm_remainder_plan(remainder))
        return FALSE;
    pm_remainder_set_timeout(remainder, left);
    return enter_trampoline(repair);
}

/* Some calls report a pending signal before the expiry of their descriptor's timeout. */
static gboolean end_expired_wait(const Repair *repair)
{
    gboolean for_writing;
    int tid = repair->memory.tid, fd = pm_syscall_waits_on(&repair->call, &for_writing);
    PmFdWait wait;
    if (fd < 0 || repair->call.number == SYS_connect || repair->remainder.waited == 0 ||
        !pm_fd_read_wait(tid, fd, for_writing, &wait) || wait.timeout == 0 || wait.has_minimum ||
        repair->remainder.waited < wait.timeout)
        return FALSE;
    set_result(repair, pm_fd_kind(tid, fd) == PM_FD_SOCKET ? -EAGAIN : 0);
    return TRUE;
}

/* A kernel that has already chosen restart_syscall makes it unless the thread goes on elsewhere. */
static gboolean repeat_elsewhere(Repair *repair)
{
    if (!pm_arch.restarts_before_stop || repair->result != -ERESTART_RESTARTBLOCK)
        return FALSE;
    gint64 timeout = pm_syscall_timeout(&repair->call, &repair->memory.memory);
    repair->remainder.step_count = 0;
    pm_remainder_plan_repeat(&repair->remainder);
    if (timeout >= 0)
        pm_remainder_set_timeout(&repair->remainder, timeout);
    return enter_trampoline(repair);
}

/*
 * ERESTARTNOHAND makes the kernel repeat the call, unless a signal handler really runs. The
 * kernel's own way to resume a timed wait, restart_syscall, is one that a seccomp filter may punish
 * with death. On AArch64 it also overwrites x8, which compilers take to be kept.
 */
static void resume_wait(Repair *repair)
{
    const PmWaitHistory *history = repair->history;
    if (repair->result == -ERESTART_RESTARTBLOCK &&
        (repair->call.number == SYS_restart_syscall ||
         (!history->renews_timeout && !pm_arch.restarts_before_stop &&
          !pm_has_seccomp(repair->memory.tid))))
        return;
    /* To end a new wait early would be worse than to renew an old one. */
    /* Time that the host has stolen makes a wait seem shorter than it was. */
    gboolean is_next = history->has_run && time_left(repair) <= repair->remainder.waited / 4;
    if (history->is_same_wait && !is_next && (shorten_wait(repair) || end_expired_wait(repair)))
        return;
    if (!repeat_elsewhere(repair))
        set_result(repair, -ERESTARTNOHAND);
}

/* Does with a step's result what the trampoline was about to, in a frame that is not yet in use. */
static gboolean add_step_result(Repair *repair)
{
    guint32 sum;
    const PmTrampolineStep *step = &repair->step;
    if (!repair->is_step || step->sum_at == step->exit_at) {
        repair->remainder.frame.exit.result += repair->result;
        return TRUE;
    }
    /* The sum is the length of one of sendmmsg's messages, in the program's own memory. */
    if (!pm_memory_read(&repair->memory.memory, step->sum_at, &sum, sizeof sum))
        return FALSE;
    sum += (guint32)repair->result;
    set_result(repair, 0);
    return write_memory(repair->memory.tid, step->sum_at, &sum, sizeof sum);
}

static gboolean finish_call(Repair *repair)
{
    guint32 count;
    if (repair->is_step && repair->step.count_at != 0 && repair->result > 0 &&
        pm_memory_read(&repair->memory.memory, repair->step.count_at, &count, sizeof count))
        repair->result = count;
    if ((repair->is_step && repair->result == repair->step.expected) || !add_step_result(repair) ||
        !pm_remainder_plan(&repair->remainder))
        return FALSE;
    gint64 left = time_left(repair);
    if (left == 0)
        return FALSE;
    if (left > 0 && repair->history->is_same_wait)
        pm_remainder_set_timeout(&repair->remainder, left);
    return enter_trampoline(repair);
}

/* After EINTR, every call but close may be made again. */
static gboolean was_broken_off(const Repair *repair)
{
    return (repair->result == -EINTR && repair->call.number != SYS_close) ||
           (repair->result == -EAGAIN && repair->call.number == SYS_bpf &&
            pm_syscall_loses_its_work(&repair->call)) ||
           repair->result == -ERESTARTNOHAND || repair->result == -ERESTART_RESTARTBLOCK;
}

PmRepair pm_repair(int tid, const PmWaitHistory *history, PmKernelRegisters *kernel)
{
    PmSyscall call;
    long result;
    if (!pm_arch_syscall(kernel, &call, &result))
        return PM_REPAIR_NONE;
    PmRegisters registers;
    pm_arch_from_kernel(kernel, &registers);
    Repair repair = {pm_task_memory(tid), history, kernel, call, result};
    PmRemainder *remainder = &repair.remainder;
    *remainder = (PmRemainder){tid, &repair.memory.memory};
    if (history->asleep_since != 0 &&
        (history->call.number == PM_ANY_SYSCALL ||
         memcmp(&history->call, &repair.call, sizeof repair.call) == 0))
        remainder->waited = pm_now() - history->asleep_since;
    repair.is_step =
        pm_trampoline_read(remainder->memory, &registers, &repair.step, &remainder->frame.exit);
    if (!repair.is_step)
        remainder->frame.exit = pm_trampoline.exit_to(kernel, &repair.call);
    remainder->frame_at = place_frame(&repair);

    if (result >= 0)
        return !was_trapped(&repair) && finish_call(&repair) ? PM_REPAIR_REMAINDER : PM_REPAIR_NONE;
    if (was_broken_off(&repair))
        resume_wait(&repair);
    else if (result != -ERESTARTSYS)
        return PM_REPAIR_NONE;
    else if (history->is_same_wait && !history->has_run)
        end_expired_wait(&repair);
    return pm_syscall_loses_its_work(&repair.call) ? PM_REPAIR_REDO : PM_REPAIR_WAIT;
}

void pm_repair_admit_signal(int tid, int signal, const PmKernelRegisters *kernel)
{
    char status[4096];
    if (!pm_arch_is_rewound(kernel) || !pm_proc_read_text(tid, "status", status, sizeof status))
        return;
    guint64 pending = pm_status_mask(status, "SigPnd") | pm_status_mask(status, "ShdPnd") |
                      (signal > 0 ? G_GUINT64_CONSTANT(1) << (signal - 1) : 0);
    if (!(pending & pm_status_mask(status, "SigCgt") & ~pm_status_mask(status, "SigBlk")))
        return;
    PmKernelRegisters ended = *kernel;
    pm_arch_set_syscall_result(&ended, -EINTR);
    pm_arch_transfer_registers(PTRACE_SETREGSET, tid, &ended);
}

PmForecast pm_repair_forecast(int tid, const PmSyscall *call, gboolean is_start_known)
{
    PmTaskMemory memory = pm_task_memory(tid);
    if (pm_syscall_restarts_unseen(call))
        return (PmForecast){PM_STOP_UNSEEN};
    if (!pm_remainder_is_possible(call, &memory.memory))
        return (PmForecast){PM_STOP_CUTS};
    gint64 timeout = pm_syscall_timeout(call, &memory.memory);
    if (timeout > 0 && !is_start_known)
        return (PmForecast){PM_STOP_RENEWS, timeout};
    gboolean for_writing;
    int fd = pm_syscall_waits_on(call, &for_writing);
    if (call->number == SYS_splice && pm_fd_kind(tid, fd) == PM_FD_PIPE) {
        fd = (int)call->argument[2];
        for_writing = TRUE;
    }
    PmFdKind kind = fd >= 0 ? pm_fd_kind(tid, fd) : PM_FD_OTHER;
    PmFdWait wait = {0};
    if ((kind == PM_FD_SOCKET || kind == PM_FD_TERMINAL) &&
        !pm_fd_read_wait(tid, fd, for_writing, &wait))
        return (PmForecast){PM_STOP_RENEWS};
    return (PmForecast){wait.has_minimum                                        ? PM_STOP_CUTS
                        : wait.timeout > 0 || pm_remainder_may_be_partial(call) ? PM_STOP_RENEWS
                                                                                : PM_STOP_UNSEEN,
                        wait.timeout};
}
