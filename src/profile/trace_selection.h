/* Choosing among a run's allocations, and adding them up. */
#pragma once

#include "profile/heap_trace.h"

/* Zeros let everything pass. */
typedef struct {
    gint64 least[PM_AXES], most[PM_AXES];
    char *thread;   /* its name or TID */
    char *function; /* a part of the name of any in the stack */
    guint pid;
} PmTraceFilter;

typedef enum { PM_BY_BYTES, PM_BY_CALLS, PM_BY_COUNT } PmTraceMeasure;

typedef struct {
    PmAllocations which;
    PmTraceMeasure by;
    gboolean of_mappings;
} PmTraceSelection;

typedef enum { PM_FILTER_OUT, PM_FILTER_IN, PM_FILTER_UNDECIDED } PmFilterVerdict;

/* Whether it can take some allocations of a cohort and leave others. */
gboolean pm_trace_filter_has_bounds(const PmTraceFilter *filter);

gboolean pm_trace_filter_takes_stack(const PmTraceFilter *filter, const PmStack *stack);
PmFilterVerdict pm_trace_filter_judge(const PmTraceFilter *filter, const PmTrace *trace,
                                      const PmCohort *cohort);

/* NULL if it lets everything pass. */
char *pm_trace_filter_describe(const PmTraceFilter *filter);

typedef struct {
    const PmTrace *trace;
    const PmTraceSite *site;
    PmLiveSize amount;
} PmRankedSite;

/* PmRankedSite: those that have any of the selection, the largest first. */
GArray *pm_trace_rank_sites(const PmTraceRun *run, const PmTraceSelection *selection);
void pm_trace_sort_sites(GArray *ranked, PmTraceMeasure by);

/* A heap profile by bytes, and one of samples by calls. Several processes are groups if asked. */
PmProfile *pm_trace_profile(const PmTraceRun *run, const PmTraceSelection *selection,
                            PmGrouping grouping, PmPool *pool);

/* Such as "9.8 KiB in 100 blocks". */
char *pm_trace_describe_amount(PmLiveSize amount, gboolean of_mappings);

typedef struct {
    gint64 from, below; /* bytes or nanoseconds; both negative for what was never freed */
    PmLiveSize amount;
} PmHistogramBar;

/* PmHistogramBar: those that have anything. Heap dumps give none. */
GArray *pm_trace_histogram(const PmTraceRun *run, const PmTraceSelection *selection, PmAxis axis);
gboolean pm_trace_check_grouping(PmGrouping grouping, GError **error);
