/* Dumps whose process may have gone. Their binaries are found by the map that each dump ends in. */
#pragma once

#include "heap/profile/dump_files.h"
#include "profile/heap_timeline.h"
#include "symbols/binary.h"

/* Names the dumps of one process from the files that pmprof itself sees at their paths. */
typedef struct PmSavedDumps PmSavedDumps;

/* Both arguments must outlive it. */
PmSavedDumps *pm_saved_dumps_create(PmBinaries *binaries, PmPool *pool);
void pm_saved_dumps_destroy(PmSavedDumps *saved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSavedDumps, pm_saved_dumps_destroy)

/* Adds the dump to the heap timeline. The first must have a map. */
gboolean pm_saved_dumps_add(PmSavedDumps *saved, const PmJemallocDump *dump,
                            const PmHeapDumpFile *file, PmHeapTimeline *timeline, GError **error);

/* Reads one dump, or all those of a prof_prefix, which may end in ".PID" to choose a process. */
PmHeapTimeline *pm_saved_dumps_read(const char *path, PmBinaries *binaries, PmPool *pool,
                                    GError **error);
