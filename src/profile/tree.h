/* A profile as a call tree, with functions merged by name. */
#pragma once

#include "profile/profile.h"

typedef struct PmNode PmNode;

struct PmNode {
    const char *name; /* NULL for the root */
    PmNode *parent;
    PmNode *first_child, *next_sibling; /* in the order of their names */
    guint depth;
    gint64 samples;
    double seconds;
};

/* Returns the nodes, which the array owns. The first is the root. */
GPtrArray *pm_tree_build(const PmProfile *profile);
