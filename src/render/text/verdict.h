/* A diff in plain words. */
#pragma once

#include "base/units.h"
#include "diff/diff.h"

/* What grew or shrank, a line for each; or that nothing did, and what could have shown. */
char *pm_diff_verdict(const PmDiff *diff);

/* What the values mean. */
const char *pm_diff_legend(const PmDiff *diff);

/* A size with a minus sign, or else with `plus` before it. */
PmQuantity pm_bytes_change_text(double bytes, const char *plus);

/* Whether text and pictures have a row for the figure. */
gboolean pm_diff_shows_figure(PmHeapFigure figure);
