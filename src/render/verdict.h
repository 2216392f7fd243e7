/* A diff in plain words. */
#pragma once

#include "diff/diff.h"

/* What grew or shrank, a line for each; or that nothing did, and what could have shown. */
char *pm_diff_verdict(const PmDiff *diff);

/* What the values mean. */
const char *pm_diff_legend(const PmDiff *diff);
