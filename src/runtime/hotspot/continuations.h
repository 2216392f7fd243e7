/*
 * A virtual thread that is mounted again gets only its top frames back. The lowest of them returns
 * to a barrier, and its callers wait in the heap, in a list of stack chunks.
 */
#pragma once

#include "capture/thread.h"
#include "runtime/hotspot/code_cache.h"

typedef struct {
    const PmHotspotVm *vm;
    PmRange stubs; /* empty unless this VM has continuations */
    guint64 call_stub_return;
    guint entry_in_thread; /* 0 if the chunks cannot be read */
    gboolean has_narrow_oops;
    guint64 oop_base;
    guint oop_shift;
    /* Offsets in the Continuation, and in a StackChunk. It has one of `bottom` and `argument_size`.
     */
    guint tail, parent, size, sp, bottom, argument_size, stack;
} PmHotspotContinuations;

void pm_hotspot_continuations_init(PmHotspotContinuations *continuations,
                                   const PmHotspotCodeCache *cache);

/* The bytes of a chunk begin with its top frame's frame pointer and pc. */
enum { PM_HOTSPOT_CHUNK_LINK_BYTES = 2 * PM_HOTSPOT_WORD };

/*
 * Safe in a stop. It stages a word with the frame pointer of the frame in which the carrier entered
 * the continuation, and for each chunk a word with a count of bytes, and those bytes. Returns how
 * much of `buffer` it used, which is 0 unless all chunks are there.
 */
gsize pm_hotspot_continuations_stage(const PmHotspotContinuations *continuations,
                                     const PmRegion *stack, guint8 *buffer, gsize capacity);

gboolean pm_hotspot_is_return_barrier(const PmHotspotContinuations *continuations, guint64 pc);
