/* What a reader must know to trust a diff. */
#pragma once

#include "diff/result.h"

/* Sets `share_processes`, and warns if samples are on both sides. */
void pm_warnings_check_overlap(PmDiff *diff);

/* Adds the other warnings and the notes, once the functions have been estimated. */
void pm_warnings_add(PmDiff *diff);
