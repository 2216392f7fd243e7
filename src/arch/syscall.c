#include "arch/syscall.h"

#include "base/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>

PmSyscall pm_syscall_of(long number, const PmRegisters *registers)
{
    PmSyscall call = {number};
    for (int i = 0; i < PM_SYSCALL_ARGUMENTS; i++)
        call.argument[i] = registers->value[pm_arch.syscall_arguments[i]];
    return call;
}

gboolean pm_syscall_restarts_unseen(const PmSyscall *call)
{
    switch (call->number) {
    case -1:
#ifdef SYS_pause
    case SYS_pause:
    case SYS_vfork:
    case SYS_select:
#endif
    case SYS_pselect6: /* these write back the time that is left */
    case SYS_ppoll:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_clone:
    case SYS_clone3:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
        return TRUE;
    case SYS_futex:
        return call->argument[3] == 0;
    case SYS_clock_nanosleep:
        return (call->argument[1] & TIMER_ABSTIME) != 0;
    default:
        return FALSE;
    }
}

gboolean pm_syscall_loses_its_work(const PmSyscall *call)
{
    enum { BPF_PROG_LOAD = 5 };
    return call->number == SYS_fallocate ||
           (call->number == SYS_bpf && (int)call->argument[0] == BPF_PROG_LOAD);
}

gboolean pm_syscall_hides_expiry(const PmSyscall *call)
{
    switch (call->number) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_accept:
    case SYS_accept4:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return TRUE;
    default:
        return FALSE;
    }
}

gboolean pm_syscall_may_be_short(const PmSyscall *call, long result)
{
    const guint64 *argument = call->argument;
    if (result <= 0 || result > G_MAXINT32)
        return result == 0 && call->number == SYS_io_uring_enter;
    switch (call->number) {
    case SYS_getrandom:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return (guint64)result < argument[1];
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_sendto:
    case SYS_recvfrom:
    case SYS_getdents64:
        return (guint64)result < argument[2];
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_copy_file_range:
    case SYS_io_uring_enter:
        return TRUE;
    default:
        return pm_syscall_waits_on(call, &(gboolean){0}) >= 0;
    }
}

int pm_syscall_waits_on(const PmSyscall *call, gboolean *for_writing)
{
    *for_writing = FALSE;
    switch (call->number) {
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_connect:
        *for_writing = TRUE;
        G_GNUC_FALLTHROUGH;
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_splice:
        return (int)call->argument[0];
    default:
        return -1;
    }
}

static PmTimeoutPlace milliseconds_in(const PmSyscall *call, int index)
{
    return (PmTimeoutPlace){(int)call->argument[index] >= 0 ? PM_TIMEOUT_MILLISECONDS : 0, index};
}

static PmTimeoutPlace timespec_in(const PmSyscall *call, int index, gboolean is_relative)
{
    return (PmTimeoutPlace){is_relative && call->argument[index] ? PM_TIMEOUT_TIMESPEC : 0, index};
}

PmTimeoutPlace pm_syscall_timeout_place(const PmSyscall *call)
{
    const guint64 *argument = call->argument;
    const guint64 uring_flags = PM_URING_EXT_ARG | PM_URING_ABS_TIMER | PM_URING_EXT_ARG_REG;
    switch (call->number) {
#ifdef SYS_poll
    case SYS_poll:
        return milliseconds_in(call, 2);
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return milliseconds_in(call, 3);
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return timespec_in(call, 3, TRUE);
    case SYS_rt_sigtimedwait:
        return timespec_in(call, 2, TRUE);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return timespec_in(call, 4, TRUE);
    case SYS_futex:
        return timespec_in(call, 3, ((int)argument[1] & FUTEX_CMD_MASK) == FUTEX_WAIT);
    /* Given one timespec for both, the kernel has put the time that is left in it. */
    case SYS_nanosleep:
        return timespec_in(call, 0, argument[0] != argument[1]);
    case SYS_clock_nanosleep:
        return timespec_in(call, 2, !(argument[1] & TIMER_ABSTIME) && argument[2] != argument[3]);
    case SYS_io_uring_enter:
        return (PmTimeoutPlace){
            (argument[3] & uring_flags) == PM_URING_EXT_ARG ? PM_TIMEOUT_URING : 0, 4};
    default:
        return (PmTimeoutPlace){PM_TIMEOUT_NONE};
    }
}

gint64 pm_syscall_timeout(const PmSyscall *call, const PmMemory *memory)
{
    PmTimeoutPlace place = pm_syscall_timeout_place(call);
    guint64 value = call->argument[place.argument];
    PmUringWait wait;
    struct timespec timeout;
    if (place.form == PM_TIMEOUT_MILLISECONDS)
        return (int)value * PM_MILLISECOND;
    if (place.form == PM_TIMEOUT_URING)
        value = pm_memory_read(memory, value, &wait, sizeof wait) ? wait.timeout : 0;
    if (place.form == PM_TIMEOUT_NONE || value == 0 ||
        !pm_memory_read(memory, value, &timeout, sizeof timeout) ||
        (guint64)timeout.tv_sec > G_MAXINT32 || (guint64)timeout.tv_nsec >= PM_SECOND)
        return -1;
    return timeout.tv_sec * PM_SECOND + timeout.tv_nsec;
}
