/*
 * PTRACE_INTERRUPT marks a signal as pending, and the kernel acts on that inside a system call: a
 * wait fails with EINTR, and a transfer returns a short count. A repair undoes that, so that the
 * program sees the one whole result that it would have had. Nothing here allocates.
 */
#pragma once

#include "arch/syscall.h"

enum { PM_ANY_SYSCALL = -2 };

/* What was known of a thread before its stop. All zeros stand for nothing. */
typedef struct {
    PmSyscall call;      /* its last wait; the number may be PM_ANY_SYSCALL */
    gint64 asleep_since; /* when that began */
    /* The stop has found it in that wait. Otherwise it has run a little, and may be in the next. */
    gboolean is_same_wait;
    gboolean has_run; /* so a wait that should have expired by now has, and this is the next */
    gboolean renews_timeout; /* for a caller that needs the thread to stay at its own call */
} PmWaitHistory;

typedef enum {
    PM_REPAIR_NONE,      /* it was outside the kernel, or its call had ended by itself */
    PM_REPAIR_WAIT,      /* it goes back to its wait */
    PM_REPAIR_REMAINDER, /* it finishes its call */
    PM_REPAIR_REDO,      /* it has lost its call's work, and begins again */
} PmRepair;

/* For a stopped tracee, whose registers are `kernel`. They are changed there and in the thread. */
PmRepair pm_repair(int tid, const PmWaitHistory *history, PmKernelRegisters *kernel);

/*
 * Call it last before a repaired thread goes on, with the signal that it is given, or 0. Where the
 * kernel would not, it lets a handler that is about to run end the thread's call.
 */
void pm_repair_admit_signal(int tid, int signal, const PmKernelRegisters *kernel);

/* What a stop would do to a thread that sleeps in a call. */
typedef struct {
    enum {
        PM_STOP_UNSEEN,
        PM_STOP_RENEWS, /* a new call would take over, with a new timeout and whatever its
                           descriptor has become */
        PM_STOP_CUTS,   /* it would return early */
    } effect;
    gint64 timeout; /* 0 if it is not known */
} PmForecast;

PmForecast pm_repair_forecast(int tid, const PmSyscall *call, gboolean is_start_known);
