/* Where the blocks in a census's answer were allocated, if the process is being traced. */
#pragma once

#include "heap/census/graph.h"
#include "symbols/space.h"

typedef struct {
    const PmStack *stack;
    guint64 count, bytes; /* as the census has them, with the allocator's rounding */
    guint64 example;
} PmOriginGroup;

typedef struct {
    PmPool *pool;
    GArray *groups; /* PmOriginGroup, the most bytes first */
} PmBlockOrigins;

/*
 * For the answer of `leaks`, all lost blocks; else the block that it is about, or its groups'
 * examples. It adds them to the answer as `allocations`. NULL if there is nothing to add. Only
 * blocks that were born before the instant `began` count, since an address may have been used
 * again.
 */
PmBlockOrigins *pm_block_origins_find(PmSpace *space, const PmGraph *graph, json_t *answer,
                                      gint64 began);
void pm_block_origins_destroy(PmBlockOrigins *origins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmBlockOrigins, pm_block_origins_destroy)
