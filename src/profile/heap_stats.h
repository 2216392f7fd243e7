/* What an allocator's own statistics say of one process. */
#pragma once

#include "profile/capture.h"

/* One of glibc's arenas. The free figures are PM_UNKNOWN together. */
typedef struct {
    guint64 address;
    gint64 system_bytes;
    gint64 free_bytes; /* with the top chunk */
    gint64 top_bytes;  /* at the arena's end, from where malloc can give memory back */
    gint64 holes;      /* the other free chunks */
    gint64 largest_hole_bytes;
} PmArenaStats;

typedef struct {
    PmHeap heap;
    GArray *arenas; /* PmArenaStats, the main one first; NULL unless they are wanted */
    char *runtime;  /* the name and version of the runtime whose heap was read; or NULL */
    char *missing;  /* which figures could not be had, and why; or NULL */
} PmHeapStats;

static inline void pm_heap_stats_deinit(PmHeapStats *stats)
{
    g_clear_pointer(&stats->arenas, g_array_unref);
    g_free(stats->runtime);
    g_free(stats->missing);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmHeapStats, pm_heap_stats_deinit)
