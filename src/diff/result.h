/* What a comparison of two profiles finds. */
#pragma once

#include "diff/change.h"
#include "diff/design.h"

typedef struct {
    const char *name;
    PmChange total; /* in the function or its callees; recursion counts once */
    PmChange self;
    gboolean is_cause; /* the change is here, and not merely in something that it calls */
} PmFunctionChange;

/* Its total, unless only its own time changed significantly. */
static inline const PmChange *pm_function_change(const PmFunctionChange *function)
{
    return function->self.significant && !function->total.significant ? &function->self
                                                                      : &function->total;
}

/* Set the first three fields. */
typedef struct {
    const char *source[PM_SIDES];
    const PmProfile *profile[PM_SIDES]; /* with samples, and from one pool */
    PmNormalization normalization;

    GPtrArray *functions;   /* PmFunctionChange, the most important first */
    double scale[PM_SIDES]; /* turns a side's values into the diff's */
    double detectable;      /* see pm_changes_detectable */
    PmChange heap[PM_HEAP_FIGURE_COUNT];
    gboolean share_processes; /* at the same time, so that heap figures belong to neither side */
    GPtrArray *notes;         /* sentences on what the intervals rest on, and cannot show */
    GPtrArray *warnings;      /* sentences on why the sides may not be comparable */
    PmDesign *design;
} PmDiff;

static inline gboolean pm_diff_is_heap(const PmDiff *diff)
{
    return diff->profile[PM_SIDE_A]->type == PM_TYPE_HEAP;
}

/* What a diff's values are. */
typedef enum { PM_VALUES_SHARES, PM_VALUES_THREADS, PM_VALUES_BYTES } PmValues;

static inline PmValues pm_diff_values(const PmDiff *diff)
{
    if (diff->normalization != PM_NORMALIZE_CAPTURE)
        return PM_VALUES_SHARES;
    return pm_diff_is_heap(diff) ? PM_VALUES_BYTES : PM_VALUES_THREADS;
}
