/* The state of one thread, and the two ways to copy it. They run within a tracer's job. */
#pragma once

#include "capture/run_state.h"
#include "capture/stager.h"
#include "proc/maps.h"
#include "proc/process.h"

#include <signal.h>

/* One process in one capture. Set the first five fields. */
typedef struct {
    PmProcess *process;
    const PmMaps *maps;
    PmStagers *stagers;
    const GPtrArray *threads; /* PmThread: all that it has */
    gboolean has_leak_checker;
    gint64 woke_at; /* since when pmprof has been at work */
    gsize bytes;    /* copied so far */
    gboolean is_lone;
    gboolean is_copy_overdue; /* the last stop reached its deadline */
} PmPass;

/*
 * Gives the thread its state for this capture. That is final: a later look may fetch a stack, but
 * if it could change the state, the code that follows a wait would get more than its share.
 * A thread that has not run since it was copied asleep keeps its stack.
 */
void pm_thread_decide(PmPass *pass, PmThread *thread, PmHold hold);

/* Reads what the decision and a stop will, so that those find the caches warm. */
void pm_thread_rehearse(PmPass *pass, PmThread *thread);

/* Whether it has been decided, and still lacks a copy that can be had. */
gboolean pm_thread_needs_copy(const PmThread *thread);

/* For a thread that was last seen at rest. It is not touched. Failure sets errno. The first only
 * learns what it waits in. */
gboolean pm_thread_note_resting(PmPass *pass, PmThread *thread);
gboolean pm_thread_copy_resting(PmPass *pass, PmThread *thread);

/* Whether the last look, and all else that is known, allow a stop. */
gboolean pm_thread_may_stop(const PmPass *pass, const PmThread *thread);

typedef enum {
    PM_STOP_DONE,
    PM_STOP_REFUSED,    /* it is exiting, or someone else traces it */
    PM_STOP_END_TRACER, /* with a copy or without, a thread is still attached */
} PmStopResult;

/* Stops the thread alone, for the time of the copy. Its pause counts from `since`. */
PmStopResult pm_thread_copy_stopped(PmPass *pass, PmThread *thread, gint64 since);

/* For a stop that was asked for ahead, and has come. Returns whether the thread has been let go. */
gboolean pm_thread_copy_at_event(PmPass *pass, PmThread *thread, const siginfo_t *event);

/* Waits while the target runs on. TRUE if that took long, so that states must be read again. */
gboolean pm_await_mmap_lock(const PmProcess *process);
