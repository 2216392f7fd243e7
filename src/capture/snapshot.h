/* The threads of a process from capture to capture, with their latest registers and stacks. */
#pragma once

#include "capture/preempt_timer.h"

enum { PM_MAX_THREADS = 65536 };

/* Fails if `count` threads are past that limit. */
gboolean pm_snapshot_check_threads(const PmProcess *process, guint count, GError **error);

typedef struct PmSnapshot PmSnapshot;

/* The process and the tracer must outlive the snapshot. */
PmSnapshot *pm_snapshot_create(PmProcess *process, PmTracer *tracer, gboolean with_kernel);
void pm_snapshot_destroy(PmSnapshot *snapshot);

/* From now on, a thread that is not on a CPU has no copy. */
void pm_snapshot_keep_only_running(PmSnapshot *snapshot);

/* It runs with each later copy, and must outlive the snapshot. */
void pm_snapshot_add_stager(PmSnapshot *snapshot, PmStager *stager);

/* Has every thread copied anew, as when a stager has something else to read. */
void pm_snapshot_forget(PmSnapshot *snapshot);

/*
 * Begins a capture of the threads that the last one found. The result is for
 * pm_preempt_timer_run, which gives several processes one instant.
 */
PmPass *pm_snapshot_begin(PmSnapshot *snapshot, const PmMaps *maps);

/* Begins a capture that stands alone, with a first look at the threads. Then wait for its instant.
 */
gboolean pm_snapshot_begin_lone(PmSnapshot *snapshot, const PmMaps *maps, GError **error);
gboolean pm_snapshot_await_lone(PmSnapshot *snapshot, GError **error);

/* Completes the capture that has begun, or takes one at once. `maps` must be recent. A thread that
 * could not be copied is listed all the same. */
gboolean pm_snapshot_take(PmSnapshot *snapshot, const PmMaps *maps, GError **error);

/* Lists the threads with their names and states, and copies nothing. */
gboolean pm_snapshot_list(PmSnapshot *snapshot, GError **error);

/* Runs the stagers on the listed threads, which something else must be holding stopped. Unless
 * `reach` is 0 it copies their stacks too, and that much of one whose top is not known. */
void pm_snapshot_read_held(PmSnapshot *snapshot, const PmMaps *maps, gsize reach);

/* Fails if the process has since exited or started another program. */
gboolean pm_snapshot_check(PmSnapshot *snapshot, GError **error);

/* A new thread in the likeness of that one, which is `copied` as it is now if that can be done. */
PmThread *pm_snapshot_copy_again(PmSnapshot *snapshot, const PmMaps *maps, PmThread *thread);

/* Copies a thread anew, as after pm_stack_copier_extend. FALSE leaves it as it was. */
gboolean pm_snapshot_retake(PmSnapshot *snapshot, const PmMaps *maps, PmThread *thread);

/* PmThread, oldest first. */
const GPtrArray *pm_snapshot_threads(const PmSnapshot *snapshot);
