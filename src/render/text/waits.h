/* A capture's waits in words. */
#pragma once

#include "profile/capture.h"

typedef struct {
    const PmCapture *capture;
    GHashTable *samples, *waits; /* PmSample and PmWait, by their threads' IDs */
    GPtrArray *deadlocks;        /* see pm_waits_deadlocks */
} PmWaitGraph;

PmWaitGraph pm_wait_graph_of(const PmCapture *capture);
void pm_wait_graph_deinit(PmWaitGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmWaitGraph, pm_wait_graph_deinit)

/* NULL if the thread has none. */
const PmWait *pm_wait_graph_find(const PmWaitGraph *graph, int tid);

/* The IDs of the threads that are in a deadlock or wait behind one, each with its number. */
GHashTable *pm_wait_graph_stuck(const PmWaitGraph *graph);

/* As "worker (4250)". */
void pm_thread_write_name(GString *out, const PmSample *sample);

/* As "mutex table_lock (0x4040a0), held by worker (4250)". */
void pm_wait_write(GString *out, const PmWaitGraph *graph, const PmWait *wait);

/* A line for each thread of the cycle, which holds PmWait. */
void pm_deadlock_write_cycle(GString *out, const PmWaitGraph *graph, const GPtrArray *cycle);

/* The same for a log, with the process and the stacks. */
char *pm_deadlock_message(const PmCapture *capture, const GPtrArray *cycle);

/* A line for each of the locks with the most waiters, after a heading; or nothing. */
void pm_wait_graph_write_locks(GString *out, const PmWaitGraph *graph);
