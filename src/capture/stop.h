/* The steps of stopping a thread with ptrace, and of letting it go. Nothing here allocates. */
#pragma once

#include "capture/repair.h"

#include <signal.h>

/* The most stops that may be asked for and not yet have come. */
enum { PM_MAX_ASKED = 256 };

/* Attaches, and leaves the thread as it is. Fails if it is exiting, or someone else traces it. */
gboolean pm_stop_seize(int tid);
void pm_stop_interrupt(int tid);

/* Both of those. */
gboolean pm_stop_ask(int tid);

/*
 * Looks for the thread's event, and leaves it with the kernel. `flags` are waitid's. FALSE means
 * that there is none yet.
 */
gboolean pm_stop_peek(int tid, int flags, siginfo_t *event);
gboolean pm_stop_await_any(gint64 deadline, siginfo_t *event);

/* The event comes just before the thread leaves its CPU, and the scheduler counts the switch. */
gboolean pm_stop_await_switch(int tid);

/* If the event is the end of a thread other than a process's first, lets that thread vanish. */
gboolean pm_stop_reap(const siginfo_t *event);

/* Does so for all tracees, as long as none is in a stop. */
void pm_stop_reap_all(void);

typedef struct {
    PmRegisters registers; /* as the stop found them */
    PmKernelRegisters found, repaired;
    guint64 thread_pointer;
    gboolean in_syscall;
    PmRepair repair;
} PmStopState;

/* Reads a register set, such as NT_PRFPREG, and returns its size; 0 if the thread has none. */
gsize pm_stop_read_regset(int tid, guint type, void *bytes, gsize capacity);

/* Reads the registers, and repairs the thread's system call. Fails if the event is its end. */
gboolean pm_stop_inspect(const siginfo_t *event, const PmWaitHistory *history, PmStopState *state);
gboolean pm_stop_release(const siginfo_t *event, const PmStopState *state);

/* Both of those. */
gboolean pm_stop_let_go(const siginfo_t *event, const PmWaitHistory *history);

/* Lets the thread run on, still attached, with its signal. Fails if job control has stopped it. */
gboolean pm_stop_continue(const siginfo_t *event, const PmStopState *state);

/* Fails if a seccomp filter denies pmprof the ptrace system call, or no stop could be repaired. */
gboolean pm_stop_check_allowed(GError **error);
