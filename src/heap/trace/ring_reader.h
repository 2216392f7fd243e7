/* pmprof's end of the ring: see preload/ring.h. All that is in it is the command's word. */
#pragma once

#include "preload/ring.h"

#include <glib.h>

typedef struct PmRingReader PmRingReader;

/* Makes the file in `directory`. Writers go on without a trace once the calling thread is gone. */
PmRingReader *pm_ring_reader_create(int directory, guint64 sample_bytes, GError **error);
void pm_ring_reader_destroy(PmRingReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmRingReader, pm_ring_reader_destroy)

PmRing *pm_ring_reader_ring(const PmRingReader *reader);

typedef void (*PmSlotHandler)(void *data, const PmSlot *copy);

/* Hands over all that was written before the call, and perhaps more. Returns how many slots. */
guint pm_ring_read(PmRingReader *reader, PmSlotHandler handle, void *data);

/* Sleeps until the ring has filled some way, at the longest for `duration`. */
void pm_ring_await(PmRingReader *reader, gint64 duration);

/* For a process that has ended: gives up its unfinished slots, and frees its index. */
void pm_ring_release_process(PmRingReader *reader, guint index);
