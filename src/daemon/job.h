/*
 * Work that the daemon hands to a fork of itself. Whatever memory the work needs goes back to the
 * system when it ends, and neither a crash nor a hang in it reaches the daemon.
 */
#pragma once

#include "net/prometheus.h"

#include <sys/types.h>

/* Why a capture failed. */
typedef enum {
    PM_CAUSE_DENIED,
    PM_CAUSE_LIMIT,
    PM_CAUSE_STORE,
    PM_CAUSE_CRASHED,
    PM_CAUSE_HUNG,
    PM_CAUSE_OTHER,
    PM_CAUSE_COUNT,
} PmFailureCause;

/* It holds no pointers, so processes can share it. */
typedef struct {
    guint64 captures, instants, deadlocks;
    guint64 failures[PM_CAUSE_COUNT];
    PmHistogram pauses;
} PmCaptureCounters;

/* More than these in one wake are reported by later ones. */
enum { PM_DEADLOCKS_A_WAKE = 16 };

/* Shared with the fork, and read after it has ended. */
typedef struct {
    gboolean succeeded;
    gboolean is_admitted; /* by the filters */
    int target;           /* the process being captured, or 0 */
    PmCaptureCounters counters;
    gint64 deadlocks[PM_DEADLOCKS_A_WAKE]; /* the IDs of those that it counted */
    gint64 pause;                          /* the longest that a thread was stopped in all */
    double cores;                          /* that the targets have used of late */
    gint64 gdb_cost, burst_cost;           /* parts of what the wake cost */
    gboolean has_advanced;                 /* an upload got something through */
    gboolean spares_others;                /* as in PmDelivery */
    gint64 retry_after;                    /* as an upload's server asked */
} PmJobReport;

typedef struct {
    pid_t pid; /* 0 while none runs */
    pid_t daemon;
    PmJobReport *report;
    void (*work)(void *data, PmJobReport *report);
    void *data;
} PmJob;

/* A failure is logged. */
gboolean pm_job_start(PmJob *job, void (*work)(void *data, PmJobReport *report), void *data);

/* Asks a running job to end. A burst under way is kept. */
void pm_job_cancel(const PmJob *job);

/* Ends it at once, as its watchdog would. */
void pm_job_abort(const PmJob *job);

/* For a job whose process has been reaped. */
PmJobReport pm_job_finish(PmJob *job);

/* Within a job: ends it with SIGALRM unless this is called again within `limit`. */
void pm_job_set_watchdog(gint64 limit);
