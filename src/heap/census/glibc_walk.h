/* The state of a walk over glibc's heap. */
#pragma once

#include "heap/allocator/glibc_layout.h"
#include "heap/census/graph.h"
#include "memory/memory_snapshot.h"

typedef struct {
    const PmMemorySnapshot *snapshot;
    PmGlibcLayout layout;
    guint64 mmap_total; /* its address */
    PmGraph *graph;     /* gets the objects, indexed and with no types */
    GArray *owned;      /* gets a PmRange for all that is malloc's own memory, in no order */
    GArray *arenas;     /* gets their addresses (guint64) */
} PmGlibcWalk;

/* Arenas but the first are in heaps of this size and alignment. */
#define PM_GLIBC_HEAP_BYTES (G_GUINT64_CONSTANT(64) << 20)

/* 0 where the memory snapshot has nothing. */
static inline guint64 pm_glibc_word(const PmGlibcWalk *walk, guint64 address)
{
    const guint8 *bytes = pm_memory_snapshot_at(walk->snapshot, address, sizeof(guint64));
    return bytes ? pm_word_at(bytes) : 0;
}

static inline guint pm_glibc_arena_bytes(const PmGlibcLayout *layout)
{
    return layout->system_bytes + 2 * sizeof(guint64);
}
