/* A feature is something that a stack has or lacks: a function, a leaf, or a call path. */
#pragma once

#include "profile/tree.h"

typedef struct {
    guint count;
    GArray *starts[PM_SIDES];  /* guint: for each entry and one more, its place in `members` */
    GArray *members[PM_SIDES]; /* guint: each entry's features, leaf first and each once */
    gboolean has_totals;       /* the even ones are functions with their callees */
} PmFeatures;

void pm_features_deinit(PmFeatures *features);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmFeatures, pm_features_deinit)

/* Function N gives feature 2N, in it or its callees, and 2N + 1, in itself. Returns their names. */
GPtrArray *pm_features_of_functions(const PmProfile *const profile[PM_SIDES], PmFeatures *features);

/* The one feature that every stack has. */
void pm_features_of_whole(const PmProfile *const profile[PM_SIDES], PmFeatures *features);

/* A feature for each node of `least` samples that does not repeat its parent. Returns those. */
GPtrArray *pm_features_of_paths(const PmTree *tree, gint64 least, PmFeatures *features);

/* Returns an entry's first feature, and sets `*end` to just past its last. */
static inline const guint *pm_features_of(const PmFeatures *features, int side, guint entry,
                                          const guint **end)
{
    const guint *members = (const guint *)features->members[side]->data;
    *end = members + g_array_index(features->starts[side], guint, entry + 1);
    return members + g_array_index(features->starts[side], guint, entry);
}
