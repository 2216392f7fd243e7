/* The code of capture/trampoline.h, and the records that it pops from the thread's stack. */
#pragma once

#include "arch/syscall.h"

enum { PM_TRAMPOLINE_BYTES = 72 };

typedef struct {
    PmSyscall call;
    guint64 sum_at;                 /* a positive result is added to the 32 bits there */
    guint64 count_at;               /* unless 0, the 32 bits there stand for a positive result */
    gint64 expected, also_expected; /* these lead to the next step, other results to the exit */
    guint64 exit_at;
} PmTrampolineStep;

typedef struct {
    gint64 result; /* while it is 0, the program gets the last step's */
    PmSyscall call;
    guint64 pc, flags, sp;
} PmTrampolineExit;

typedef struct {
    guint8 code[PM_TRAMPOLINE_BYTES];
    guint syscall_at, after_syscall; /* offsets */
    /* The exit that leads back to these registers, with nothing done yet. */
    PmTrampolineExit (*exit_to)(const PmKernelRegisters *kernel, const PmSyscall *call);
    /*
     * Puts the thread inside the call of its first step, as if that had been interrupted. The
     * kernel then makes the call, unless a signal handler runs first, which ends it as usual.
     */
    void (*enter)(guint64 code, guint64 frame, const PmSyscall *first, PmKernelRegisters *kernel);
    /* Where a goroutine's descriptor would be, if this were Go's code. */
    void (*find_goroutine)(const PmKernelRegisters *kernel, const PmMemory *memory,
                           guint64 candidates[2]);
} PmTrampolineAbi;

/* It may be empty only on a processor where pm_arch_syscall never finds a call. */
extern const PmTrampolineAbi pm_trampoline;
