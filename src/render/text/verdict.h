/* A diff in plain words. */
#pragma once

#include "base/units.h"
#include "diff/diff.h"

/*
 * Lines: the cost, if it is known; what grew or shrank, one for each cause, or else one that says
 * why there is none; and how the sides' waits for a CPU differ.
 */
char *pm_diff_verdict(const PmDiff *diff);

/* How many of those lines come before the causes. */
guint pm_diff_verdict_opening(const PmDiff *diff);

/* What values are multiplied by to be shown, and what then follows a value and a change. */
typedef struct {
    double scale;
    const char *value, *step;
} PmDiffUnit;

PmDiffUnit pm_diff_unit(PmValues values, const PmChange *total);

/* As "grew by 0.5 points, from 2.0% to 2.5% (95% interval 0.3 to 0.7)." */
char *pm_change_describe(const PmChange *change, PmValues values, const PmChange *total);

/* What the values mean. */
const char *pm_diff_legend(const PmDiff *diff);

/* A size with a minus sign, or else with `plus` before it. */
PmQuantity pm_bytes_change_text(double bytes, const char *plus);

/* Whether text and pictures have a row for the figure. */
gboolean pm_diff_shows_figure(PmHeapFigure figure);
