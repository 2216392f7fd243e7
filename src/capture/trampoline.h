/*
 * The trampoline lets a thread finish a system call alone, so that no tracer need stay. It makes
 * the calls that a frame on the thread's stack lists, adds up their results, restores every
 * register, and goes on after the original call. It makes no other system call, and uses no `ret`,
 * so seccomp filters and shadow stacks have nothing to refuse.
 *
 * Its few instructions are written once, into the zeros that pad the vDSO's last page, or else
 * those after the loader's or the program's code. Nothing here allocates.
 */
#pragma once

#include "arch/syscall.h"

#include <sys/socket.h>

enum { PM_TRAMPOLINE_STEPS = 3, PM_TRAMPOLINE_BYTES = 64 };

#define PM_LAST_STEP G_MININT64

typedef struct {
    PmSyscall call;
    guint64 sum_at; /* a positive result is added to the 32 bits there */
    gint64 expected,
        also_expected; /* these results lead to the next step, and any other to the exit */
    guint64 exit_at;
} PmTrampolineStep;

typedef struct {
    gint64 result; /* while it is 0, the program gets the last step's */
    PmSyscall call;
    guint64 pc, flags, sp;
} PmTrampolineExit;

typedef struct {
    PmTrampolineStep steps[PM_TRAMPOLINE_STEPS];
    PmTrampolineExit exit;
    /* For the steps' arguments to point at. The program's own structures stay as they are. */
    struct iovec vector;
    struct msghdr messages[2];
    struct timespec timeout;
    PmUringWait uring_wait;
} PmTrampolineFrame;

/* Returns its address in the stopped thread's process, and writes it if need be. 0 if it cannot. */
guint64 pm_trampoline_install(int tid, const PmMemory *memory);

/* If the thread is at the trampoline's system call, reads its step and its exit. */
gboolean pm_trampoline_read(const PmMemory *memory, const PmRegisters *registers,
                            PmTrampolineStep *step, PmTrampolineExit *exit);

/* Gives such a thread the registers of its original call, from which it can be unwound. */
void pm_trampoline_hide(const PmMemory *memory, PmRegisters *registers);

/* One file for each processor has the rest. */
typedef struct {
    guint8 code[PM_TRAMPOLINE_BYTES];
    guint syscall_at, after_syscall; /* offsets; 0 on a processor that has no trampoline */
} PmTrampolineCode;

extern const PmTrampolineCode pm_trampoline_code;

/* The exit that leads back to these registers, with nothing done yet. */
PmTrampolineExit pm_trampoline_exit_to(const PmKernelRegisters *kernel, const PmSyscall *call);

/*
 * Puts the thread inside the call of its first step, as if that had been broken off. The kernel
 * then makes the call, unless a signal handler runs first, which ends it as it would have.
 */
void pm_trampoline_enter(guint64 code, guint64 frame, const PmSyscall *first,
                         PmKernelRegisters *kernel);

/* Where a goroutine's descriptor would be, if this were Go's code. */
void pm_trampoline_find_goroutine(const PmKernelRegisters *kernel, const PmMemory *memory,
                                  guint64 candidates[2]);
