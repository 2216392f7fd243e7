/* What each sleeping thread of a process waits for, and for whom. It wakes none of them. */
#pragma once

#include "capture/snapshot.h"
#include "symbols/space.h"

typedef struct PmWaitReader PmWaitReader;

/*
 * The arguments must outlive it. Without a snapshot, it copies no thread, and takes a look of its
 * own at each one of a live process. A core's threads must have their `rest.call`.
 */
PmWaitReader *pm_wait_reader_create(PmSpace *space, PmSnapshot *snapshot, PmPool *pool);
void pm_wait_reader_destroy(PmWaitReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmWaitReader, pm_wait_reader_destroy)

/* The steps of a capture. The first is for one that stands alone, and comes before its instant. */
void pm_wait_reader_watch(PmWaitReader *reader, const GPtrArray *threads);

/* For a reader that is asked no more, so that stops read nothing for it. */
void pm_wait_reader_end_watch(PmWaitReader *reader);

/* As soon as the threads (PmThread) are copied. Returns more of them, which need stacks too. */
const GPtrArray *pm_wait_reader_find_holders(PmWaitReader *reader, const GPtrArray *threads);

/*
 * Once all have their stacks: a PmWait for each thread that has one, in their order. `with_peers`
 * also finds the processes at the other end, which reads much of /proc.
 */
GArray *pm_wait_reader_finish(PmWaitReader *reader, gboolean with_peers);
