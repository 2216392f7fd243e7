/* What a reader must know to trust a diff. */
#pragma once

#include "diff/diff.h"

/* Fills `warnings` and `share_processes`. */
void pm_caveats_warn(PmDiff *diff);

/* Fills `notes`, once the functions have been estimated. */
void pm_caveats_note(PmDiff *diff);
