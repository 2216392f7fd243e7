/* Compares two profiles function by function, and tells change from noise. */
#pragma once

#include "diff/result.h"
#include "profile/tree.h"

extern const char *const pm_normalization_names[PM_NORMALIZE_COUNT];
extern const char *const pm_values_names[];

gboolean pm_diff_compute(PmDiff *diff, GError **error);
void pm_diff_deinit(PmDiff *diff);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmDiff, pm_diff_deinit)

/*
 * Tests the call paths of the two profiles' tree. Returns a table from PmNode to PmChange. A node
 * with too few samples to test is not in it, nor is one that repeats its parent.
 */
GHashTable *pm_diff_paths(const PmDiff *diff, const PmTree *tree);
