/*
 * Where the .NET collector keeps its objects. It publishes its variables in a versioned table.
 * Reading that takes microseconds and runs none of the runtime's code, so it also fits in a stop.
 */
#pragma once

#include "base/ranges.h"
#include "runtime/runtime.h"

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
    const PmMemory *memory; /* the process's */
} PmDotnetGc;

/* Objects of one generation, one after another. */
typedef struct {
    PmRange range;
    PmGeneration generation;
} PmSegment;

typedef struct {
    GArray *segments;     /* PmSegment, sorted, none empty */
    GArray *finalizing;   /* PmRange: slots with the objects that wait for their finalizers */
    gboolean is_sweeping; /* in the background, so dead objects may refer to what is gone */
} PmDotnetLayout;

/* Fails with PM_ERROR_UNAVAILABLE until the runtime has started. */
gboolean pm_dotnet_gc_find(PmSpace *space, PmDotnetGc *gc, GError **error);

/* Whether a collection is moving or freeing objects, with the program's threads held. */
gboolean pm_dotnet_gc_is_moving(const PmDotnetGc *gc, const PmMemory *memory);

/* Between collections, and with no thread clearing an object. `gc` must outlive the result. */
PmFreezeTiming pm_dotnet_gc_timing(const PmDotnetGc *gc);

/* A number that every collection changes. */
guint64 pm_dotnet_gc_stamp(const PmDotnetGc *gc, const PmMemory *memory);

/* Replaces what `layout` had. A collection makes it fail with PM_ERROR_UNAVAILABLE. */
gboolean pm_dotnet_layout_read(const PmDotnetGc *gc, const PmMemory *memory, PmDotnetLayout *layout,
                               GError **error);
void pm_dotnet_layout_deinit(PmDotnetLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmDotnetLayout, pm_dotnet_layout_deinit)

/* Fails with PM_ERROR_UNAVAILABLE, saying that a collection was under way. */
gboolean pm_dotnet_fail_collecting(GError **error);
