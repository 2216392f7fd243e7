/* Tells the functions that changed from the callers that merely contain them. */
#pragma once

#include "diff/features.h"
#include "diff/result.h"

/* The diff's functions must be in the order of their features. They end up by importance. */
void pm_causes_rank(PmDiff *diff, const PmFeatures *features);
