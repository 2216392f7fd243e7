/*
 * What the scheduler says of a thread, with no stop.
 *
 * State R covers three things: on a CPU, preempted, and woken but not yet run. A thread is on a
 * CPU exactly while it has been switched in once more than out. One that has been woken is still
 * inside its wait, which a stop would break off and renew, so it is not stopped until it has run.
 */
#pragma once

#include "capture/repair.h"
#include "capture/thread.h"

/* Since when pmprof has had CPUs. The threads that it displaced then count as running. */
typedef struct {
    gint64 own_since;   /* the caller's CPU; 0 if the caller's coming was no fair instant */
    gint64 other_since; /* that of a PmCpuHolder; 0 for none */
    int other_cpu;
    gint64 arrival; /* see pm_run_state_arrival; 0 unless it was asked for */
} PmHold;

/* Updates `thread->run` and `exists`, which it returns. Call pm_thread_run_count first. */
gboolean pm_run_state_read(PmThread *thread, int task_dir, guint64 run_count, PmHold hold);

static inline gboolean pm_run_state_is_ready(PmState state)
{
    return state == PM_STATE_RUNNING || state == PM_STATE_QUEUED;
}

/* Compares the monotonic clock with the task clock of the caller's CPU, which omits stolen time. */
void pm_run_state_calibrate(void);

/* Closes the file that this and the next keep open for the calling thread. */
void pm_run_state_end_thread(void);

/*
 * For a thread that has just woken from a sleep until `due`: when it got its CPU, by that CPU's
 * task clock. 0 if the kernel does not tell, and -1 if it no longer can this time.
 */
gint64 pm_run_state_arrival(gint64 due);

/* Whether the thread left its CPU at that very time, and so is the one that was displaced. */
gboolean pm_run_state_left_at(PmThread *thread, int task_dir, gint64 arrival);

/* Completes `thread->rest`, for a thread whose resting registers have just been read. */
void pm_run_state_note_rest(PmThread *thread, int task_dir, guint64 run_count);

/* When that wait began, by the scheduler's clock; 0 if that cannot be told. It is never early. */
gint64 pm_run_state_rest_began(const PmThread *thread);

/* Whether that wait is about to time out, or has, and a stop just then would begin it anew. */
gboolean pm_run_state_is_expiry_hidden(const PmThread *thread);

/*
 * Allows the stop of a queued thread that may have been woken, if the scheduler's clock can tell a
 * repair when its wait began. It may move the caller to another CPU.
 */
void pm_run_state_allow_late_stop(PmThread *thread);

/* For the stop of a thread that now has this run count, and the CPU time that came with it. */
PmWaitHistory pm_run_state_history(const PmThread *thread, guint64 run_count);

/* For a stopped thread: whether it has been in no other wait since `thread->rest`. */
gboolean pm_run_state_stopped_in_rest(PmThread *thread, int task_dir);

/* For a seized sleeper that a signal has woken and stopped. It may move the caller to another CPU.
 */
PmWaitHistory pm_run_state_history_at_signal(PmThread *thread, int task_dir);
