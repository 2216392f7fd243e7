/* What a reader must know to trust a diff. */
#pragma once

#include "diff/result.h"

/* Fills `warnings` and `share_processes`. */
void pm_diff_warnings_warn(PmDiff *diff);

/* Fills `notes`, once the functions have been estimated. */
void pm_diff_warnings_note(PmDiff *diff);
