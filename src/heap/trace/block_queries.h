/* Lets a census ask the pmprof that traces its target where blocks were allocated. */
#pragma once

#include "heap/trace/decoder.h"
#include "symbols/space.h"

/* A socket beside the ring, for pmprof's own user and root; -1 if there can be none. */
int pm_block_queries_listen(int directory);

/* Answers those that wait. `start` is the instant from which the sink's times count. */
void pm_block_queries_answer(int listener, PmSlotDecoder *decoder, PmEventSink *sink, gint64 start);

gboolean pm_block_queries_is_traced(PmSpace *space);

/*
 * For each of `addresses` (guint64), its PmStack, or NULL if that block was not seen or was born
 * after the instant `born_by`. The process must be traced. If there is no answer, it logs that and
 * gives NULL.
 */
GPtrArray *pm_block_queries_ask(PmSpace *space, const GArray *addresses, gint64 born_by,
                                PmPool *pool);
