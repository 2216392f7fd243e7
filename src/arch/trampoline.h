/* The code of capture/trampoline.h, and the records that it pops from the thread's stack. */
#pragma once

#include "arch/syscall.h"

enum { PM_MAX_TRAMPOLINE_BYTES = 128 };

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
    guint64 pc;
    union {
        guint64 flags, stub; /* as the processor needs */
    };
    guint64 sp;
} PmTrampolineExit;

typedef struct {
    guint32 words[4];
} PmTrampolineStub;

typedef struct {
    const void *code;
    gsize size;
    guint syscall_at, after_syscall; /* offsets; the arguments are in place from the first on */
    guint popped;                    /* how much of the step is below the stack pointer by then */
    /* The exit that leads back to these registers, with nothing done yet. */
    PmTrampolineExit (*exit_to)(const PmKernelRegisters *kernel, const PmSyscall *call);
    /*
     * Makes the code for `address` through which that exit returns, and notes it there. FALSE if
     * that is too far away. NULL on a processor that needs no such code.
     */
    gboolean (*make_stub)(guint64 address, PmTrampolineExit *exit, PmTrampolineStub *stub);
    /*
     * Puts the thread inside the call of its first step, as if that had been interrupted. The
     * kernel then makes the call, unless a signal handler runs first, which ends it as usual.
     */
    void (*enter)(guint64 code, guint64 frame, const PmSyscall *first, PmKernelRegisters *kernel);
} PmTrampolineAbi;

extern const PmTrampolineAbi pm_trampoline;
