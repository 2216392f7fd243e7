/* One quantity on both sides of a diff, and whether it differs by more than noise. */
#pragma once

#include "profile/profile.h"

/* The share of false discoveries that is accepted, and what an interval may miss. */
#define PM_ALPHA 0.05

typedef struct {
    double value[PM_SIDES];
    double error, freedom; /* of B less A: its standard error, NaN if unknown, and the t's */
    gboolean is_tested;
    gboolean significant;
    gboolean is_suspect; /* significant, and more than its part in a change of everything */
    gboolean is_likely;  /* it would be a suspect if it were the only one tested */
    gboolean is_nested;  /* a total, whose self comes next; it may only repeat a callee's change */
} PmChange;

static inline double pm_change_delta(const PmChange *change)
{
    return change->value[PM_SIDE_B] - change->value[PM_SIDE_A];
}

/* B against A, as a fraction of A. */
static inline double pm_change_growth(const PmChange *change)
{
    return pm_change_delta(change) / change->value[PM_SIDE_A];
}

/* Half the width of the 95% interval; NaN if there is none. */
double pm_change_margin(const PmChange *change);

/*
 * Sets `significant` among those that are tested, by Benjamini and Hochberg's rule. Each discovery
 * lowers the bar for the rest, but a nested one does not: one change has many callers.
 */
void pm_changes_judge(PmChange *changes, guint count);

/* The least change that four diffs in five would find in any of them; NaN if none is tested. */
double pm_changes_detectable(const PmChange *changes, guint count);
