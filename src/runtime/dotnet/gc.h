/*
 * Where the .NET collector keeps its objects. It publishes its variables in a versioned table.
 * Reading that takes microseconds and runs none of the runtime's code, so it also fits in a stop.
 */
#pragma once

#include "arch/arch.h"
#include "base/ranges.h"
#include "symbols/space.h"

typedef enum {
    PM_GEN0,
    PM_GEN1,
    PM_GEN2,
    PM_GEN_LARGE,
    PM_GEN_PINNED,
    PM_GEN_FROZEN, /* literals and the like, which are never collected */
    PM_GENERATIONS,
} PmGeneration;

enum { PM_GC_VARIABLES = 29 };

/* What stays the same while the process runs. */
typedef struct {
    guint64 generation_size;
    guint64 variables[PM_GC_VARIABLES]; /* their addresses */
    PmRange libc_code;
} PmManagedGc;

/* Objects of one generation, one after another. */
typedef struct {
    PmRange range;
    PmGeneration generation;
} PmSegment;

typedef struct {
    GArray *segments;     /* PmSegment, sorted, none empty */
    GArray *finalizing;   /* PmRange: slots with the objects that wait for their finalizers */
    gboolean is_sweeping; /* in the background, so dead objects may refer to what is gone */
} PmManagedLayout;

/* Fails with PM_ERROR_UNAVAILABLE until the runtime has started. */
gboolean pm_managed_gc_find(PmSpace *space, PmManagedGc *gc, GError **error);

/* Whether a collection is moving or freeing objects, with the program's threads held. */
gboolean pm_managed_gc_is_moving(const PmManagedGc *gc, const PmMemory *memory);

/*
 * For PmFreezeRequest, with a PmManagedGc. The runtime clears a large object with memset, and until
 * that ends nothing can be walked past it.
 */
gboolean pm_managed_gc_may_be_clearing(const PmRegisters *registers, const void *gc);

/* A number that every collection changes. */
guint64 pm_managed_gc_stamp(const PmManagedGc *gc, const PmMemory *memory);

/* Replaces what `layout` had. A collection makes it fail with PM_ERROR_UNAVAILABLE. */
gboolean pm_managed_layout_read(const PmManagedGc *gc, const PmMemory *memory,
                                PmManagedLayout *layout, GError **error);
void pm_managed_layout_deinit(PmManagedLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmManagedLayout, pm_managed_layout_deinit)

/* Fails with PM_ERROR_UNAVAILABLE, saying that a collection was under way. */
gboolean pm_managed_fail_collecting(GError **error);
