/* Stopping one running thread for a moment, so that nothing in its process can tell. */
#pragma once

#include "capture/ambush.h"
#include "capture/arch.h"

#include <signal.h>

/* Results that the kernel turns into a restart or into EINTR before a program sees them. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

typedef struct {
    int tid;
    int task_dir;          /* /proc/PID/task */
    gboolean is_elsewhere; /* it ran last on another CPU than the caller's */
    PmAmbush *ambush;      /* if it is laid, it times the request for the stop */
    gint64 deadline;
    /* Runs while the thread is stopped: it must not allocate, parse or wait. */
    void (*visit)(const PmRegisters *registers, guint64 thread_pointer, void *data);
    void *data;
} PmStopRequest;

typedef enum {
    PM_STOP_DONE,
    PM_STOP_DONE_WAITING, /* done, but the thread had just begun to wait */
    PM_STOP_REFUSED,      /* it is exiting, or someone else traces it */
    PM_STOP_ABANDONED,    /* it is still attached: the tracer's thread must end */
} PmStopResult;

/* Call it within a tracer's job. `*pause` runs from the request until the thread is let go. */
PmStopResult pm_stop_thread(const PmStopRequest *request, gint64 *pause);

/* The steps of pm_stop_thread, for when several stops are requested ahead. */
gboolean pm_stop_ask(int tid);
gboolean pm_stop_await_any(gint64 deadline, siginfo_t *event);
PmStopResult pm_stop_serve(const PmStopRequest *request, const siginfo_t *event);

/* The steps of pm_stop_serve, for a thread that stays stopped between them. */
typedef struct {
    PmRegisters registers;
    guint64 thread_pointer;
    gboolean in_syscall, was_waiting;
} PmStopState;

/*
 * Looks for the thread's event, and leaves it with the kernel. `flags` are waitid's. FALSE means
 * that there is none yet.
 */
gboolean pm_stop_peek(int tid, int flags, siginfo_t *event);

/* If the event is the end of a thread other than a process's first, lets that thread vanish. */
gboolean pm_stop_reap(const siginfo_t *event);

/* Does so for the tracees of any of pmprof's threads, as long as none is in a stop. */
void pm_stop_reap_all(void);

/*
 * Fails if the event is the thread's end. With `may_resume`, a timed wait that was broken off keeps
 * its deadline, by way of restart_syscall, which a seccomp filter might not allow.
 */
gboolean pm_stop_inspect(const siginfo_t *event, gboolean may_resume, PmStopState *state);
gboolean pm_stop_release(const siginfo_t *event);

/* Lets the thread run on, still attached. Fails if a signal or job control has stopped it. */
gboolean pm_stop_continue(const siginfo_t *event);

/* Fails if a seccomp filter denies pmprof the ptrace system call. */
gboolean pm_stop_check_allowed(GError **error);
