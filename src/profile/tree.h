/* One profile or two as a call tree, with functions merged by name. */
#pragma once

#include "profile/profile.h"

typedef struct PmNode PmNode;

struct PmNode {
    const char *name; /* NULL for the root */
    PmNode *parent;
    PmNode *first_child, *next_sibling; /* in the order of their names */
    guint depth;
    guint index; /* in the tree's nodes */
    gint64 samples[PM_SIDES];
    double value[PM_SIDES];
};

/* Whether all of the parent's samples pass through the node. */
static inline gboolean pm_node_repeats_parent(const PmNode *node)
{
    return node->parent && node->parent->value[PM_SIDE_A] == node->value[PM_SIDE_A] &&
           node->parent->value[PM_SIDE_B] == node->value[PM_SIDE_B];
}

typedef struct {
    GPtrArray *nodes;            /* the first is the root, and a parent is before its children */
    GPtrArray *leaves[PM_SIDES]; /* where each of a profile's entries ends */
} PmTree;

/* `b` may be NULL. */
PmTree *pm_tree_build(const PmProfile *a, const PmProfile *b, gboolean inverted);
void pm_tree_destroy(PmTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmTree, pm_tree_destroy)
