/* One figure of usage over another, such as CPU time over requests, and its error. */
#pragma once

#include "diff/change.h"

/* How much like processes or runs are taken to differ at least, as a standard deviation. */
#define PM_ASSUMED_SCATTER 0.025

typedef struct {
    PmChange change;     /* its values are NaN where a side lacks the figures */
    gboolean is_between; /* the error is that between processes or hosts */
    gboolean is_assumed; /* it is mostly PM_ASSUMED_SCATTER */
} PmRatio;

/* If the sides `share_processes`, only samples tell what each used, and nothing is assumed. */
PmRatio pm_usage_ratio(const PmProfile *const profile[PM_SIDES], PmUsageFigure amount,
                       PmUsageFigure base, gboolean share_processes);

/* Each side's CPU time over a number from elsewhere. `cores` shows how much its hosts differ. */
PmRatio pm_given_ratio(const PmProfile *const profile[PM_SIDES], const double base[PM_SIDES],
                       const PmRatio *cores, gboolean share_processes);
