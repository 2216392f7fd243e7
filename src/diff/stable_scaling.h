/* Finds the code that did not change, by which the two sides can be scaled. */
#pragma once

#include "diff/change.h"
#include "diff/design.h"
#include "diff/features.h"

/*
 * `shares` are the changes of the `functions`' shares. Sets `is_stable` to a flag for each entry
 * of each side. FALSE means that too little is unchanged to scale by.
 */
gboolean pm_stable_scaling_find(const PmDesign *design, const PmFeatures *functions,
                                const PmChange *shares, guint8 *is_stable[PM_SIDES]);
