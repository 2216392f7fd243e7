/* What pmprof knows of each allocator, and which one a process uses. */
#pragma once

#include "inject/call_list.h"
#include "profile/heap_stats.h"
#include "settings/sampler_settings.h"
#include "symbols/space.h"

/* Bytes. What an allocator holds is in use or free. */
typedef struct {
    guint64 in_use, held;
} PmAllocatorTotals;

typedef struct {
    const char *name; /* as it is stored and shown */

    /* One that replaces malloc is known by its library's prefix, or by a symbol. */
    const char *library;
    const char *symbols[4]; /* each has "all" in it; the last is NULL */
    /* A C library's own is known by this. Unless `is_shared`, `libc` is the program. */
    gboolean (*is_in_libc)(const PmModule *libc, gboolean is_shared);

    /*
     * At most one of these reads its totals. The first runs no code in the target, sets the figures
     * that it can even if it fails, and adds the arenas if they are wanted.
     */
    gboolean (*read_memory)(const PmSamplerSettings *settings, PmSpace *space, const PmModule *libc,
                            PmHeapStats *stats, GError **error);
    gboolean (*read_by_calls)(PmCaller *caller, PmSpace *space, PmAllocatorTotals *totals,
                              GError **error);

    gboolean has_census; /* heap/census can list its blocks */
    gboolean has_dumps;  /* heap/profile can get its allocation stacks */
} PmAllocator;

extern const PmAllocator pm_glibc_allocator, pm_jemalloc_allocator, pm_tcmalloc_allocator;

/*
 * The one that malloc is bound to, or that is linked into the program. NULL if it is none that is
 * known. For a C library's own, `*libc` is the module that holds it.
 */
const PmAllocator *pm_allocator_detect(PmSpace *space, const PmModule **libc);

/* The first of `names` in the copy of the allocator that is in use; 0 if it has none. */
guint64 pm_allocator_function(PmSpace *space, const PmAllocator *allocator,
                              const char *const *names);
