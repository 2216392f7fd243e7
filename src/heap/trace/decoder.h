/* Turns the ring's slots into events: it knows the processes, and their threads and stacks. */
#pragma once

#include "heap/trace/events.h"
#include "heap/trace/ring_reader.h"
#include "symbols/binary.h"

typedef struct PmSlotDecoder PmSlotDecoder;

/* All arguments must outlive it. `start` is the instant from which times count. */
PmSlotDecoder *pm_slot_decoder_create(PmRingReader *reader, PmEventSink *sink, gint64 start,
                                      PmBinaries *binaries, PmPool *pool);
void pm_slot_decoder_destroy(PmSlotDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSlotDecoder, pm_slot_decoder_destroy)

/* A PmSlotHandler. */
void pm_slot_decoder_take(void *decoder, const PmSlot *slot);

/* For a child that pmprof has reaped, once the ring has been read since. */
void pm_slot_decoder_end_child(PmSlotDecoder *decoder, int pid, int wait_status);

/* Ends the traces of the processes that have gone, and sends the totals of the others. */
void pm_slot_decoder_look_around(PmSlotDecoder *decoder);

/* Ends all that are left. */
void pm_slot_decoder_finish(PmSlotDecoder *decoder, gboolean are_all_gone);

/* The trace of the process that knows itself by `own_pid`; 0 if there is none, or more than one. */
guint pm_slot_decoder_find(const PmSlotDecoder *decoder, int pid, int own_pid);
