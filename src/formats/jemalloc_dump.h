/* The heap profiles that jemalloc writes, in the format that it calls heap_v2. */
#pragma once

#include "profile/heap_timeline.h"

enum { PM_MAX_JEMALLOC_DUMP = 256 << 20 }; /* bytes */

/* The figures are estimates for all allocations, not counts of the sampled ones. */
typedef struct {
    guint first, depth; /* its return addresses among the dump's, leaf first */
    PmLiveSize live;
    PmLiveSize allocated; /* so far, live or not; zeros without jemalloc's prof_accum */
} PmJemallocStack;

typedef struct {
    gint64 sample_bytes;
    GArray *stacks;    /* PmJemallocStack */
    GArray *addresses; /* guint64 */
    char *maps;        /* as in /proc; NULL if the process could not read its own */
} PmJemallocDump;

/*
 * Changes `content`. A dump that was cut short fails with PM_ERROR_UNAVAILABLE, as it may still be
 * growing. No message quotes the content, which may be any file's.
 */
PmJemallocDump *pm_jemalloc_dump_parse(GString *content, GError **error);

void pm_jemalloc_dump_destroy(PmJemallocDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmJemallocDump, pm_jemalloc_dump_destroy)
