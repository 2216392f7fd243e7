/* What the roots of a graph reach, and how. */
#pragma once

#include "heap/census/graph.h"

typedef enum {
    PM_LOST,            /* nothing points to it, but for a cycle that it stands for */
    PM_LOST_INDIRECTLY, /* only lost objects do */
    PM_REACHED,
    /* The doubts: no root is seen to reach it, but one may. */
    PM_POSSIBLY_DISGUISED,
    PM_POSSIBLY_IN_IO_URING,
    PM_POSSIBLY_IN_AIO,
    PM_POSSIBLY_IN_KERNEL,
    PM_POSSIBLY_IN_UNREAD_MEMORY,
    PM_POSSIBLY_IN_REGISTER,
    PM_POSSIBLY_SIGNAL_STACK,
    PM_REACH_COUNT,
} PmReach;

static inline gboolean pm_reach_is_lost(PmReach reach)
{
    return reach < PM_REACHED;
}

static inline gboolean pm_reach_is_doubt(PmReach reach)
{
    return reach > PM_REACHED;
}

/* A doubt's `reason`, which is a keyword, and its `text`. */
json_t *pm_doubt_to_json(PmReach doubt);

/* A PmReach for each object, a byte each. */
guint8 *pm_reach_judge(const PmGraph *graph);

/* The shortest path to each object. The lowest rank wins, and PM_ROOT_OTHER has 1 at least. */
typedef struct PmPaths PmPaths;

PmPaths *pm_paths_find(const PmGraph *graph);
void pm_paths_destroy(PmPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmPaths, pm_paths_destroy)

/* The objects that can be reached, each after the one before it on its path. */
const guint *pm_paths_order(const PmPaths *paths, guint *count);

/* The object before a reachable one. If that is PM_NO_OBJECT, it has a root instead. */
guint pm_paths_parent(const PmPaths *paths, guint object);
const PmRoot *pm_paths_root(const PmPaths *paths, guint object);

/* The objects (guint) from the one that `*root` holds to `object`; NULL if it is unreachable. */
GArray *pm_paths_to(const PmPaths *paths, guint object, PmRoot *root);
