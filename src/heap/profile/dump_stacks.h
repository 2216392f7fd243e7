/* Names the stacks of a jemalloc dump, as those of threads are named. */
#pragma once

#include "formats/jemalloc_dump.h"
#include "profile/heap_timeline.h"
#include "symbols/space.h"

/*
 * Adds the stacks, without the allocator's own frames, to the dump that `timeline` has begun.
 * Code that is no longer mapped as it was at the time of the dump stays unnamed.
 */
void pm_dump_stacks_add(const PmJemallocDump *dump, PmSpace *space, PmPool *pool,
                        PmHeapTimeline *timeline);

/* Whether the dump can be of the program that the process runs, and not of one before an exec. */
gboolean pm_dump_stacks_fit(const PmJemallocDump *dump, const PmSpace *space);

/* The path of the program that wrote a dump with this map. */
const char *pm_dump_stacks_program(const PmMaps *maps);
