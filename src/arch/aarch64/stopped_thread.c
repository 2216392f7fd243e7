/*
 * This kernel settles a system call before a tracer sees the stop. It forgets the call's number.
 * It sets the pc back if the call is to be restarted, and otherwise leaves the result where the
 * first argument was. But x8 still holds the number, and the kernel's orig_x0 the first argument of
 * the thread's last call.
 *
 * That last call need not be the one before the pc: the thread may have come there by rt_sigreturn,
 * from the trampoline, or by a branch. The first two leave traces below the stack pointer.
 */
#include "arch/stopped_thread.h"

#include "arch/aarch64/registers.h"
#include "proc/fd.h"
#include "proc/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_SYSCALL = 1023, WORD = 8 };

/*
 * The kernel shows orig_x0 at a seccomp stop, which it knows by the stop's siginfo alone. To set
 * the call's number and read /proc/TID/syscall would not do: newer kernels then overwrite it.
 */
static gboolean read_first_argument(int tid, guint64 *argument)
{
    siginfo_t own, seccomp = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &own) != 0 ||
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &seccomp) != 0)
        return FALSE;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &own);
    *argument = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* A child that cannot be traced at all proves nothing, and the target's refusal will say why. */
gboolean pm_arch_can_repair(void)
{
    int status = 0, child = (int)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            kill(getpid(), SIGTRAP);
        _exit(0);
    }
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) < 0 || !WIFSTOPPED(status))
        return TRUE;
    guint64 argument;
    gboolean is_right = read_first_argument(child, &argument) && argument == (guint64)child;
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL));
    return is_right;
}

/* What the call gave, if the kernel has set it back; 0 stands for ERESTARTSYS or an EINTR. */
static long own_restart_code(const PmSyscall *call)
{
    int operation = (int)call->argument[1] & FUTEX_CMD_MASK;
    switch (call->number) {
    case SYS_futex:
        return call->argument[3] != 0 && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)
                   ? -ERESTART_RESTARTBLOCK
                   : -ERESTARTSYS;
    case SYS_clock_nanosleep:
        return call->argument[1] & TIMER_ABSTIME ? -ERESTARTNOHAND : -ERESTART_RESTARTBLOCK;
    case SYS_nanosleep:
    case SYS_restart_syscall:
        return -ERESTART_RESTARTBLOCK;
    case SYS_io_pgetevents:
        return -ERESTARTNOHAND;
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
        return -ERESTARTNOINTR;
    default:
        return pm_syscall_restarts_unseen(call) ? -ERESTARTSYS : 0;
    }
}

/* A handler's frame ends with a frame record, at the top of whichever stack it ran on. */
static gboolean has_signal_frame(const PmMemory *memory, const guint64 *word, guint64 top)
{
    guint64 record_at = (top - 2 * WORD) & -STACK_ALIGNMENT, record[2], saved[PC + 1];
    guint64 saved_at = record_at - sizeof(SignalFrame) + offsetof(SignalFrame, registers);
    return pm_memory_read(memory, record_at, record, sizeof record) &&
           memcmp(record, &word[FP], sizeof record) == 0 &&
           pm_memory_read(memory, saved_at, saved, sizeof saved) &&
           memcmp(saved, word, sizeof saved) == 0;
}

/* Go's handlers run on the stack of m.gsignal, which is among the first fields of the `m`. */
static gboolean has_go_signal_frame(const PmMemory *memory, const guint64 *word)
{
    enum { STACK_TOP = 1, M = 6, M_FIELDS = 16 };
    guint64 g[M + 1], m[M_FIELDS], other[M + 1];
    if (!pm_memory_read(memory, word[GO_G], g, sizeof g) ||
        !pm_memory_read(memory, g[M], m, sizeof m))
        return FALSE;
    for (int i = 1; i < M_FIELDS; i++)
        if (m[i] != 0 && pm_memory_read(memory, m[i], other, sizeof other) && other[M] == g[M] &&
            has_signal_frame(memory, word, other[STACK_TOP]))
            return TRUE;
    return FALSE;
}

/* Its last act is to pop x8 and x0. Only for getrandom does it change the first argument. */
static gboolean has_left_trampoline(const PmMemory *memory, const guint64 *word)
{
    guint64 popped[2];
    return word[NUMBER_REGISTER] == SYS_getrandom &&
           pm_memory_read(memory, word[SP] - pm_arch.red_zone - sizeof popped, popped,
                          sizeof popped) &&
           popped[0] == word[NUMBER_REGISTER] && popped[1] == word[0];
}

/* If a branch has skipped the `svc`, x8 is not what the code before that would have made it. */
static gboolean fits_code(const guint32 *before, gsize count, gint64 number)
{
    for (const guint32 *word = before + count; word-- > before;) {
        if ((*word & 0x7fe0001f) == (0x52800000 | NUMBER_REGISTER)) /* MOV x8, immediate */
            return bits(*word, 5, 16) == number;
        if (bits(*word, 0, 5) == NUMBER_REGISTER || (*word & 0x7c000000) == 0x14000000 || /* B */
            (*word & 0xfe000000) == 0xd6000000)                                           /* RET */
            break;
    }
    return TRUE;
}

/* No tracer can find a handler's frame on a sigaltstack, but what that leaves in x0 is arbitrary.
 */
static gboolean could_be_interrupted(int tid, const PmSyscall *call)
{
    gboolean for_writing;
    int fd = (int)call->argument[0];
    if (call->number == SYS_epoll_pwait || call->number == SYS_epoll_pwait2)
        return pm_fd_is_epoll(tid, fd);
    return own_restart_code(call) == 0 && (pm_syscall_waits_on(call, &for_writing) < 0 ||
                                           pm_fd_read_info(tid, fd, (char[2]){0}, 2));
}

static gboolean is_leaving(int tid, const PmMemory *memory, const guint64 *word,
                           const PmSyscall *call)
{
    guint32 code[8];
    const gsize last = G_N_ELEMENTS(code) - 1;
    if (!pm_memory_read(memory, word[PC] - sizeof code, code, sizeof code) || code[last] != SVC)
        return FALSE;
    return fits_code(code, last, call->number) && !has_left_trampoline(memory, word) &&
           !has_signal_frame(memory, word, word[SP]) && !has_go_signal_frame(memory, word) &&
           ((long)word[0] != -EINTR || could_be_interrupted(tid, call));
}

/* Reading the code can wait for the mmap lock, so a result that needs no repair is let be. */
static gboolean may_need_repair(const PmSyscall *call, long result)
{
    return result == -EINTR || (result == -EAGAIN && pm_syscall_loses_its_work(call)) ||
           pm_syscall_may_be_short(call, result);
}

gboolean pm_arch_read_stopped(int tid, PmKernelRegisters *kernel)
{
    *kernel = (PmKernelRegisters){0};
    guint64 *word = kernel->word;
    if (!pm_arch_transfer_registers(PTRACE_GETREGSET, tid, kernel))
        return FALSE;
    ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){&word[THREAD_POINTER], WORD});
    PmSyscall call = {(gint64)word[NUMBER_REGISTER]};
    memcpy(call.argument, word, sizeof call.argument);
    long result = (long)word[0];
    if (word[NUMBER_REGISTER] > MAX_SYSCALL || !read_first_argument(tid, &call.argument[0]))
        return TRUE;

    PmTaskMemory task = pm_task_memory(tid);
    /* One that is about to make the call looks the same, and may be treated the same. */
    if (call.argument[0] == word[0] && instruction_at(&task.memory, word[PC]) == SVC) {
        word[KERNEL_RESTARTS] = TRUE;
        word[AFTER_CALL] = word[PC] + INSTRUCTION;
        word[RESULT] = (guint64)(own_restart_code(&call) ?: -ERESTARTSYS);
    } else if (may_need_repair(&call, result) && is_leaving(tid, &task.memory, word, &call)) {
        word[AFTER_CALL] = word[PC];
        word[RESULT] = word[0];
    }
    word[FIRST_ARGUMENT] = call.argument[0];
    word[RESTART_AT] = word[AFTER_CALL] - INSTRUCTION;
    return TRUE;
}

gboolean pm_arch_syscall(const PmKernelRegisters *kernel, PmSyscall *call, long *result)
{
    const guint64 *word = kernel->word;
    call->number = word[AFTER_CALL] != 0 ? (gint64)word[NUMBER_REGISTER] : -1;
    memcpy(call->argument, word, sizeof call->argument);
    call->argument[0] = word[FIRST_ARGUMENT];
    *result = (long)word[RESULT];
    return word[AFTER_CALL] != 0;
}

void pm_arch_set_syscall_result(PmKernelRegisters *kernel, long result)
{
    guint64 *word = kernel->word;
    word[RESULT] = (guint64)result;
    word[0] = word[result == -ERESTARTNOHAND ? FIRST_ARGUMENT : RESULT];
    word[PC] = word[result == -ERESTARTNOHAND ? RESTART_AT : AFTER_CALL];
}

void pm_arch_restart_anew(PmKernelRegisters *kernel)
{
    kernel->word[KERNEL_RESTARTS] = FALSE;
    pm_arch_set_syscall_result(kernel, -ERESTARTNOHAND);
}

gboolean pm_arch_is_rewound(const PmKernelRegisters *kernel)
{
    return (long)kernel->word[RESULT] == -ERESTARTNOHAND && !kernel->word[KERNEL_RESTARTS];
}

void pm_arch_find_goroutine(const PmKernelRegisters *kernel, const PmMemory *memory G_GNUC_UNUSED,
                            guint64 candidates[2])
{
    candidates[0] = kernel->word[GO_G];
    candidates[1] = 0;
}
