/* Cost that only went from one function to another, as when one is renamed, inlined or split off.
 */
#pragma once

#include "diff/result.h"

gboolean pm_cost_has_moved(const PmDiff *diff, const PmFunctionChange *function);
