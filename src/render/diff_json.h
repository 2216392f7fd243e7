/* The JSON that pmprof-diff prints; docs/reference/formats.md describes it. */
#pragma once

#include "diff/diff.h"

json_t *pm_diff_to_json(const PmDiff *diff);

/* With the keys a, b, delta, low, high and significant. */
json_t *pm_change_to_json(const PmChange *change);
