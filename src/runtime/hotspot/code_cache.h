/* Finds the blob of generated code that holds an address. Nothing here allocates. */
#pragma once

#include "base/ranges.h"
#include "runtime/hotspot/layout.h"
#include "runtime/hotspot/values.h"

enum { PM_HOTSPOT_MAX_CODE_HEAPS = 8 };

typedef struct {
    PmRange range; /* as reserved */
    guint64 segment_map;
    guint log2_segment_size;
} PmHotspotCodeHeap;

typedef struct {
    const PmHotspotVm *vm;
    PmHotspotCodeHeap heaps[PM_HOTSPOT_MAX_CODE_HEAPS];
    guint count;
} PmHotspotCodeCache;

gboolean pm_hotspot_code_cache_init(PmHotspotCodeCache *cache, const PmHotspotVm *vm);

gboolean pm_hotspot_code_cache_holds(const PmHotspotCodeCache *cache, guint64 address);

/* A CodeBlob. Two that compare equal as bytes are the same, if they are compiled methods. */
typedef struct {
    guint64 start, name; /* the address of a C string */
    PmRange code;
    guint64 frame_size;     /* in bytes, with the return address; 0 if it has no fixed one */
    guint64 frame_complete; /* where the prologue ends */
    /* The rest has a meaning only in an nmethod. */
    guint64 method, compile_id, stubs, deopt_handlers[2];
    gint64 original_pc; /* from the stack pointer, in a frame that was deoptimised */
    PmRange pc_descs;
    guint64 scopes, metadata;
} PmHotspotBlob;

/* FALSE unless the blob at `start` is in use. */
gboolean pm_hotspot_blob_read(const PmHotspotVm *vm, guint64 start, PmHotspotBlob *blob);

/* FALSE unless `pc` is in the code of a blob that is in use. */
gboolean pm_hotspot_blob_find(const PmHotspotCodeCache *cache, guint64 pc, PmHotspotBlob *blob);

char *pm_hotspot_blob_name(const PmHotspotVm *vm, const PmHotspotBlob *blob,
                           char name[PM_HOTSPOT_MAX_TEXT]);

/* Among the stubs that the VM generated when it started, the first with `part` in its name. */
gboolean pm_hotspot_blob_find_early(const PmHotspotCodeCache *cache, const char *part,
                                    PmHotspotBlob *blob);
