/*
 * A sigreturn chain takes a thread out of a system call, through one function, and back into that
 * system call. Each step is a signal frame on its stack, so it needs no tracer once it has begun:
 *
 *   rt_sigreturn  blocks signals, and enters the function
 *   `keep`        moves the result to a register that survives the next step
 *   rt_sigreturn  enters `store`, which puts errno back
 *   rt_sigreturn  restores all registers and the signal mask, and the system call is made again
 *
 * `keep`, `store` and the rt_sigreturn are instructions that the target's code already has.
 */
#pragma once

#include "arch/arch.h"

#include <signal.h>

#define PM_SIGNAL_BIT(number) (G_GUINT64_CONSTANT(1) << ((number)-1))

/*
 * The mask during a sigreturn chain. A blocked fault would be fatal. No C library lets a program
 * set this mask, since it includes the library's own signals, so it also marks a thread that is on
 * a sigreturn chain.
 */
#define PM_REMOTE_CALL_MASK                                                                        \
    (~(PM_SIGNAL_BIT(SIGKILL) | PM_SIGNAL_BIT(SIGSTOP) | PM_SIGNAL_BIT(SIGSEGV) |                  \
       PM_SIGNAL_BIT(SIGBUS) | PM_SIGNAL_BIT(SIGILL) | PM_SIGNAL_BIT(SIGFPE)))

/* What a sigreturn chain may use below the stack pointer, the function's own frames included. */
enum { PM_REMOTE_CALL_STACK = 64 << 10, PM_SIGRETURN_IMAGE = 24 << 10 };

enum { PM_CALL_ARGUMENTS = 6 };

typedef struct {
    guint64 sigreturn, keep, store;
    guint kept_in, store_to, store_from; /* registers, as instructions number them */
} PmSigreturnCode;

typedef struct {
    PmSigreturnCode code;
    PmKernelRegisters registers; /* at the stop that interrupted the system call */
    guint64 mask;
    guint64 errno_address; /* 0 until it is known */
    int errno_value;

    /* Set by `prepare`. `image` belongs at `base` in the target. */
    guint64 base, data, after_call, end;
    guint8 image[PM_SIGRETURN_IMAGE];
} PmSigreturnChain;

typedef struct {
    /* Searches a range of code for the pieces that `found` lacks. Returns whether it has all. */
    gboolean (*find_code)(const PmMemory *code, guint64 start, guint64 end, PmSigreturnCode *found);
    /* Whether `memory` has those instructions, which a breakpoint or a patch could replace. */
    gboolean (*check_code)(const PmMemory *memory, const PmSigreturnCode *code);
    /* `status` is the text of /proc/TID/status. A shadow stack would refuse the chain. */
    gboolean (*has_shadow_stack)(int tid, const char *status);
    /* Saves the rest of a stopped tracee's state, and leaves room for data at `data`. */
    gboolean (*prepare)(PmSigreturnChain *chain, int tid, gsize data_size);
    /* Writes the frames for a call into the image. They end before `data`. */
    void (*plan)(PmSigreturnChain *chain, guint64 function, const guint64 *argument);
    /*
     * Registers with which the thread starts at the frame at `base`, or at `after_call`.
     * `is_at_entry` tells a syscall-enter-stop, whose call is then not made, from a signal's stop.
     */
    void (*enter)(const PmSigreturnChain *chain, guint64 frame, gboolean is_at_entry,
                  PmKernelRegisters *registers);
    /* The function's result, while the thread enters rt_sigreturn with the frame at `after_call`.
     */
    int (*result)(const PmSigreturnChain *chain, const PmKernelRegisters *registers);
} PmSigreturnAbi;

extern const PmSigreturnAbi pm_sigreturn;
