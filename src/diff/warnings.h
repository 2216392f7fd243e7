/* What a reader must know to trust a diff. */
#pragma once

#include "diff/result.h"

/* Fills `warnings` and `share_processes`. */
void pm_warnings_add(PmDiff *diff);

/* Fills `notes`, once the functions have been estimated. */
void pm_warnings_add_notes(PmDiff *diff);
