/* Each feature's value on both sides, and its error: see docs/reference/statistics.md. */
#pragma once

#include "diff/change.h"
#include "diff/design.h"
#include "diff/features.h"

/* A feature with fewer samples on both sides together can prove nothing, and is not tested. */
enum { PM_LEAST_TESTED = 6 };

/* Returns a judged PmChange for each feature, and sets `differs` in the design's levels. */
PmChange *pm_estimate(PmDesign *design, const PmFeatures *features);
