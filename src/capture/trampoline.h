/*
 * The trampoline lets a thread finish a system call alone, so that no tracer need stay. It makes
 * the calls that a frame on the thread's stack lists, adds up their results, restores every
 * register, and goes on after the original call. It makes no other system call, and uses no `ret`,
 * so seccomp filters and shadow stacks have nothing to refuse.
 *
 * Its few instructions are written once, into the zeros that pad the vDSO's last page, or else
 * those after the code of the loader, the program or the caller. Nothing here allocates.
 */
#pragma once

#include "arch/trampoline.h"

#include <sys/socket.h>

enum { PM_TRAMPOLINE_STEPS = 3 };

#define PM_LAST_STEP G_MININT64

typedef struct {
    PmTrampolineStep steps[PM_TRAMPOLINE_STEPS];
    PmTrampolineExit exit;
    /* For the steps' arguments to point at. The program's own structures stay as they are. */
    struct iovec vector;
    struct mmsghdr messages[2];
    struct timespec timeout;
    PmUringWait uring_wait;
} PmTrampolineFrame;

/*
 * Returns its address in the stopped thread's process, and writes it if need be, with the way back
 * for `exit`. 0 if it cannot.
 */
guint64 pm_trampoline_install(int tid, const PmMemory *memory, PmTrampolineExit *exit);

/* If the thread is at the trampoline's system call, reads its step and its exit. */
gboolean pm_trampoline_read(const PmMemory *memory, const PmRegisters *registers,
                            PmTrampolineStep *step, PmTrampolineExit *exit);

/* Gives such a thread the registers of its original call, from which it can be unwound. */
void pm_trampoline_hide(const PmMemory *memory, PmRegisters *registers);
