/* What each side costs, by the best denominator that both have. */
#pragma once

#include "diff/result.h"

/*
 * Fills `cores`, `cost` and `cost_basis`, and replaces PM_NORMALIZE_AUTO. `share_processes` must be
 * set. Fails if the sides cannot serve the normalization that was asked for.
 */
gboolean pm_cost_find(PmDiff *diff, GError **error);

/* What the shares are multiplied by, under the diff's normalization; or NULL. */
const PmRatio *pm_cost_multiplier(const PmDiff *diff);

/* Turns judged changes of shares into changes of cost, with the errors of both. */
PmChange *pm_cost_of_shares(const PmRatio *total, const PmChange *shares, guint count);
