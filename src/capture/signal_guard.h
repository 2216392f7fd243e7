/*
 * Keeps a stop from disturbing the other threads of its process.
 *
 * The kernel discards an ignored signal at once, unless the thread that it is addressed to is
 * traced. If that thread is stopped too, the signal wakes another one, whose call it breaks off.
 * A signal for a process is addressed to its first thread, and SIGCHLD to the child's parent.
 *
 * So while such a thread is stopped, the siblings whose calls would need a repair are seized. If
 * one has a timeout that no repair can keep, so are the children, which holds their SIGCHLD back.
 * Nobody is stopped for this, so only the end of the tracer releases them. Nothing here allocates.
 */
#pragma once

#include "capture/stop.h"
#include "capture/thread.h"
#include "proc/process.h"

#include <signal.h>

enum { PM_MAX_GUARDED = 64 };

typedef struct {
    PmThread *thread;
    gboolean is_asked, is_free;
    gboolean had_run; /* since it was seen asleep, when it was asked */
} PmGuardedSibling;

/* Set the first three fields. */
typedef struct {
    const PmProcess *process;
    const GPtrArray *threads; /* PmThread: all of the process */
    gboolean spares_siblings; /* because the process may want to trace them itself */
    guint child_count, sibling_count;
    int children[PM_MAX_GUARDED];
    PmGuardedSibling siblings[PM_MAX_GUARDED];
} PmSignalGuard;

/* Whether a signal can be addressed to the thread other than by its own ID. */
gboolean pm_signal_guard_is_addressee(const PmProcess *process, PmThread *thread);

/* Before `thread` is seized, and again when it has stopped, as it may have forked meanwhile. */
void pm_signal_guard_raise(PmSignalGuard *guard, PmThread *thread);

/* Seizes only the descendants of a thread, as far as it can. */
void pm_signal_guard_seize_children(PmSignalGuard *guard, int tid);

/* Repairs and resumes those that a signal has stopped. */
void pm_signal_guard_serve(PmSignalGuard *guard);

/* Releases the stopped thread, so that it cannot take a signal for which a sibling was woken. */
gboolean pm_signal_guard_release(PmSignalGuard *guard, const siginfo_t *event,
                                 const PmStopState *state);

/* Returns FALSE if the tracer must end. */
gboolean pm_signal_guard_lower(PmSignalGuard *guard);
