/* What the kernel and the program itself counted over a span of time. Nothing here is sampled. */
#pragma once

#include <glib.h>

/* All are seconds, but for the two counts. Stores and answers keep the order. */
typedef enum {
    PM_USAGE_SPAN,
    PM_USAGE_QUEUED,    /* threads' time in a run queue */
    PM_USAGE_THROTTLED, /* of the process's cgroup, added up over CPUs */
    PM_USAGE_CPU,
    PM_USAGE_SAMPLED,     /* the CPU time that was given to samples, which can lag behind */
    PM_USAGE_REQUEST_CPU, /* the part of the CPU time for which requests were counted */
    PM_USAGE_REQUESTS,
    PM_USAGE_RUN_CPU, /* of whole runs of a command that ended in the span, with their children */
    PM_USAGE_RUNS,
    PM_USAGE_FIGURE_COUNT,
} PmUsageFigure;

/* The figures before this one are the whole process's, and each row of a capture repeats them. */
#define PM_USAGE_FIRST_OF_SET PM_USAGE_CPU

typedef struct {
    double figure[PM_USAGE_FIGURE_COUNT];
} PmUsage;

/* What one set of experiments used. */
typedef struct {
    const char *experiments; /* from a pool: see experiments.h */
    PmUsage usage;
} PmUsageRow;

enum { PM_MAX_USAGE_ROWS = 1024 }; /* in a capture */

/* Far above real values, and low enough that no sum overflows. */
#define PM_MAX_USAGE 1e18

/* The figure's key in JSON. */
const char *pm_usage_figure_name(PmUsageFigure figure);

void pm_usage_add(PmUsage *sum, const PmUsage *more);
gboolean pm_usage_is_empty(const PmUsage *usage);

/* Of one capture's PmUsageRow. */
PmUsage pm_usage_of_rows(const GArray *rows);

/* Finds the set's row, or adds it; past the limit, that is the first row. The result holds until
 * the next call. */
PmUsage *pm_usage_row(GArray *rows, const char *experiments);

/* A figure for each second of the span: cores, for CPU time. NaN if there is no span. */
double pm_usage_rate(const PmUsage *usage, PmUsageFigure figure);
