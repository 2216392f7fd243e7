/* What a comparison of two profiles finds. */
#pragma once

#include "diff/change.h"
#include "diff/design.h"
#include "diff/usage_ratio.h"

#include <math.h>

typedef struct {
    const char *name;
    PmChange total; /* in the function or its callees; recursion counts once */
    PmChange self;
    gboolean is_cause;  /* the change is here, and not merely in something that it calls */
    gboolean is_shared; /* every stack only passes through it, as through _start */
} PmFunctionChange;

/* Its total, unless only its own time changed significantly. */
static inline const PmChange *pm_function_change(const PmFunctionChange *function)
{
    return function->self.significant && !function->total.significant ? &function->self
                                                                      : &function->total;
}

/* Set the first three fields, and those up to the blank line where they apply. */
typedef struct {
    const char *source[PM_SIDES];
    const PmProfile *profile[PM_SIDES]; /* with samples, and from one pool */
    PmNormalization normalization;      /* it ends up as the one that was used */
    double given_requests[PM_SIDES];
    guint most_causes;     /* 0 for as many as a verdict can tell */
    const char *filter;    /* as pm_filter_describe gives it */
    gboolean hides_stacks; /* by pm_filter_hide, so that the totals hold more than the functions */

    PmChange total; /* of all the time or bytes, in the functions' unit */
    PmRatio cores;  /* of a process, or a whole command */
    PmRatio cost;   /* CPU time for a request or a run, whatever the functions' unit is */
    PmNormalization cost_basis; /* which of those; PM_NORMALIZE_AUTO if the sides have neither */
    gboolean shares_differ;
    const char *largest_whole_module; /* such as "[svc]", if it has much time of its own; or NULL */
    double detectable_share;
    GPtrArray *functions;   /* PmFunctionChange, the most important first */
    double scale[PM_SIDES]; /* turns a side's values into the diff's */
    double detectable;      /* see pm_changes_detectable */
    PmChange heap[PM_HEAP_FIGURE_COUNT];
    gboolean share_processes; /* at the same time, so that heap figures belong to neither side */
    GPtrArray *notes;         /* sentences on what the intervals rest on, and cannot show */
    GPtrArray *warnings;      /* sentences on why the sides may not be comparable */
    PmDesign *design;
    PmDesign *share_design;       /* only beside a stable design */
    PmProfile *renamed[PM_SIDES]; /* what `profile` has become, or NULL: see common_names.h */
    PmPool *pool;                 /* of their stacks */
} PmDiff;

static inline gboolean pm_diff_is_heap(const PmDiff *diff)
{
    return diff->profile[PM_SIDE_A]->type == PM_TYPE_HEAP;
}

static inline gboolean pm_diff_has_cost(const PmDiff *diff)
{
    return diff->cost_basis != PM_NORMALIZE_AUTO;
}

static inline gboolean pm_diff_has_cores(const PmDiff *diff)
{
    return !isnan(pm_change_delta(&diff->cores.change));
}

/* What a diff's values are. */
typedef enum {
    PM_VALUES_SHARES,
    PM_VALUES_THREADS,
    PM_VALUES_BYTES,
    PM_VALUES_REQUEST_SECONDS,
    PM_VALUES_RUN_SECONDS
} PmValues;

static inline PmValues pm_values_of_cost(PmNormalization basis)
{
    return basis == PM_NORMALIZE_REQUEST ? PM_VALUES_REQUEST_SECONDS : PM_VALUES_RUN_SECONDS;
}

static inline PmValues pm_diff_values(const PmDiff *diff)
{
    if (diff->normalization == PM_NORMALIZE_REQUEST || diff->normalization == PM_NORMALIZE_RUN)
        return pm_values_of_cost(diff->normalization);
    if (diff->normalization != PM_NORMALIZE_CAPTURE)
        return PM_VALUES_SHARES;
    return pm_diff_is_heap(diff) ? PM_VALUES_BYTES : PM_VALUES_THREADS;
}
