/*
 * Work that the daemon hands to a fork of itself. Whatever memory the work needs goes back to the
 * system when it ends, and neither a crash nor a hang in it reaches the daemon.
 */
#pragma once

#include "daemon/counters.h"

#include <sys/types.h>

/* Shared with the fork, and read after it has ended. */
typedef struct {
    gboolean succeeded;
    gboolean is_admitted; /* by the filters */
    int target;           /* the process being captured, or 0 */
    PmCaptureCounters counters;
    gint64 pause;          /* the longest */
    gboolean has_advanced; /* an upload got something through */
    gint64 retry_after;    /* as an upload's server asked */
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

/* Asks a running job to end. */
void pm_job_cancel(const PmJob *job);

/* For a job whose process has been reaped. */
PmJobReport pm_job_finish(PmJob *job);

/* Within a job: ends it with SIGALRM unless this is called again within `limit`. */
void pm_job_set_watchdog(gint64 limit);
