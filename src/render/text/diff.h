#pragma once

#include "diff/diff.h"

/* The verdict, then the `top` most important functions, the heap figures and the notes. */
void pm_diff_write_text(GString *out, const PmDiff *diff, guint top);
