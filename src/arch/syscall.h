/* A system call of another thread, and what a pending signal does to it. Nothing here allocates. */
#pragma once

#include "arch/arch.h"

/* Results that the kernel turns into a restart or into EINTR before a program sees them. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };

typedef struct {
    gint64 number; /* -1 for none */
    guint64 argument[PM_SYSCALL_ARGUMENTS];
} PmSyscall;

PmSyscall pm_syscall_of(long number, const PmRegisters *registers);

/* Whether the kernel restarts it with no tracer's help, on time, and without restart_syscall. */
gboolean pm_syscall_restarts_unseen(const PmSyscall *call);

/* Whether it is long work that a pending signal undoes, so that frequent stops would starve it. */
gboolean pm_syscall_loses_its_work(const PmSyscall *call);

/* Whether it reports a pending signal even if its timeout has just woken it. */
gboolean pm_syscall_hides_expiry(const PmSyscall *call);

/* Whether this result may be that of a transfer which a pending signal has cut short. */
gboolean pm_syscall_may_be_short(const PmSyscall *call, long result);

/* The descriptor whose own settings, such as SO_RCVTIMEO, may end its wait; or -1. */
int pm_syscall_waits_on(const PmSyscall *call, gboolean *for_writing);

/* Where a call has a timeout that counts from its start, and would begin anew with a restart. */
typedef struct {
    enum {
        PM_TIMEOUT_NONE,
        PM_TIMEOUT_MILLISECONDS,
        PM_TIMEOUT_TIMESPEC,
        PM_TIMEOUT_URING, /* in an io_uring_getevents_arg */
    } form;
    int argument;
} PmTimeoutPlace;

PmTimeoutPlace pm_syscall_timeout_place(const PmSyscall *call);

/* Its length; -1 if there is none. */
gint64 pm_syscall_timeout(const PmSyscall *call, const PmMemory *memory);

/* As in io_uring_enter(2). Old kernel headers lack them. */
enum {
    PM_URING_GETEVENTS = 1 << 0,
    PM_URING_EXT_ARG = 1 << 3,
    PM_URING_REGISTERED_RING = 1 << 4,
    PM_URING_ABS_TIMER = 1 << 5,
    PM_URING_EXT_ARG_REG = 1 << 6,
};

typedef struct {
    guint64 signal_mask;
    guint32 signal_mask_size, least_wait_us;
    guint64 timeout;
} PmUringWait;
