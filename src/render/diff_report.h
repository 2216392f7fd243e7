#pragma once

#include "diff/diff.h"

/* Shows the `top` most important functions. */
void pm_diff_write_text(GString *out, const PmDiff *diff, guint top);

json_t *pm_diff_to_json(const PmDiff *diff);
