/* One reading of a process's cumulative counters. It stops no thread. Times are nanoseconds. */
#pragma once

#include "proc/process.h"
#include "profile/id.h"
#include "tags/request_counts.h"

typedef struct {
    int tid;
    gint64 cpu, queued;
} PmThreadCounters;

typedef struct {
    gint64 time; /* since boot */
    gint64 cpu;  /* with the threads that have exited */
    PmId origin;
    char *experiments; /* of the process as a whole */
    PmRequestCounts requests;
    gint64 requests_at_cpu; /* `cpu` when those were read */
    /* Only of a full reading. */
    GArray *threads;  /* PmThreadCounters, by ID; or NULL */
    gint64 throttled; /* -1 if it is not known */
} PmCounters;

/* Reads `time`, `cpu`, and if it `is_full`, the last two. NULL if the process has gone. */
PmCounters *pm_counters_read(const PmProcess *process, gboolean is_full);
void pm_counters_destroy(PmCounters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCounters, pm_counters_destroy)

/* The clock of `time`, and when by that clock a process started, to within a tick. */
gint64 pm_counters_now(void);
gint64 pm_counters_birth(const PmStat *stat);

/* NULL if the reading has no such thread. */
const PmThreadCounters *pm_counters_thread(const PmCounters *counters, int tid);

json_t *pm_counters_to_json(const PmCounters *counters);

/* NULL if it is not what pm_counters_to_json wrote. */
PmCounters *pm_counters_from_json(json_t *encoded);
