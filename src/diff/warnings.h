/* What a reader must know to trust a diff. */
#pragma once

#include "diff/result.h"

/* Fills `warnings`, `notes` and `share_processes`, once the functions have been estimated. */
void pm_warnings_add(PmDiff *diff);
