/* Compares two profiles function by function. */
#pragma once

#include "profile/profile.h"

enum { PM_SIDE_A, PM_SIDE_B, PM_SIDES };

/* Fractions of each side's time. */
typedef struct {
    double share[PM_SIDES];
} PmChange;

static inline double pm_change_delta(const PmChange *change)
{
    return change->share[PM_SIDE_B] - change->share[PM_SIDE_A];
}

typedef struct {
    const char *name;
    PmChange total; /* in the function or its callees; recursion counts once */
    PmChange self;
} PmFunctionChange;

typedef struct {
    const char *source[PM_SIDES];
    const PmProfile *profile[PM_SIDES];
    GPtrArray *functions; /* PmFunctionChange, the most important first */
} PmDiff;

/* Fills `functions`. Both profiles must have samples, and be from one pool. */
void pm_diff_compute(PmDiff *diff);
void pm_diff_deinit(PmDiff *diff);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmDiff, pm_diff_deinit)
