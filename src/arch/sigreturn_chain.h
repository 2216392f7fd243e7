/*
 * A sigreturn chain takes a thread out of a system call, through one function, and back into that
 * system call. The whole way lies on its stack as signal frames, so it needs no tracer once it has
 * begun:
 *
 *   rt_sigreturn  blocks signals, and enters the function
 *   `keep`        moves the result to a register that survives the next step
 *   rt_sigreturn  enters `store`, which puts errno back
 *   rt_sigreturn  restores all registers and the signal mask, and the system call is made again
 *
 * `keep`, `store` and the rt_sigreturn are instructions that the target's code already has.
 * One file per architecture implements this.
 */
#pragma once

#include "arch/arch.h"
#include "inject/call_list.h"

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

typedef struct {
    guint64 sigreturn, keep, store;
    guint kept_in, store_to, store_from; /* registers, as instructions number them */
} PmSigreturnCode;

/* Searches a range of code. The error says what is missing. */
gboolean pm_sigreturn_find_code(const PmMemory *code, guint64 start, guint64 end,
                                PmSigreturnCode *found, GError **error);

/* Whether `memory` has those instructions, which a breakpoint or a patch could have replaced. */
gboolean pm_sigreturn_check_code(const PmMemory *memory, const PmSigreturnCode *code);

typedef struct {
    PmSigreturnCode code;
    PmKernelRegisters registers; /* at the stop that broke the system call off */
    guint64 mask;
    guint64 errno_address; /* 0 until it is known */
    int errno_value;

    /* Set by pm_sigreturn_prepare. `image` belongs at `base` in the target. */
    guint64 base, data, mending, end;
    guint8 image[PM_SIGRETURN_IMAGE];
} PmSigreturnFrames;

/* Saves the rest of a stopped tracee's state, and leaves room for data at `data`. */
gboolean pm_sigreturn_prepare(PmSigreturnFrames *chain, int tid, gsize data_size);

/* Writes the frames for a call into the image. They end before `data`. */
void pm_sigreturn_plan(PmSigreturnFrames *chain, const PmCall *call);

/*
 * Registers with which the thread starts at the frame at `base`, or at `mending`. `is_at_entry`
 * tells the stop at the entry to a system call, which is then not made, from a signal's.
 */
void pm_sigreturn_enter(const PmSigreturnFrames *chain, guint64 frame, gboolean is_at_entry,
                        PmKernelRegisters *registers);

/* The function's result, while the thread enters rt_sigreturn with the frame at `mending`. */
int pm_sigreturn_result(const PmSigreturnFrames *chain, const PmKernelRegisters *registers);
