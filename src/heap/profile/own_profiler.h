/* Runs a command that has jemalloc linked in with its profiler on, and collects the dumps. */
#pragma once

#include "heap/profile/saved_dumps.h"

/*
 * Returns when the command has ended, with a PmHeapTimeline for each process that wrote a dump;
 * they are not finished. `*exit_status` is what a shell would report, also after a failure.
 */
GPtrArray *pm_own_profiler_run(char **argv, guint64 sample_bytes, PmBinaries *binaries,
                               PmPool *pool, int *exit_status, GError **error);
