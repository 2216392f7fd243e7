/* Runs a user's command on jemalloc, with profiling on, and collects its dumps. */
#pragma once

#include "heap/profile/saved_dumps.h"

typedef struct {
    char **argv;
    guint64 sample_bytes; /* a power of two */
    gint64 interval;      /* 0 lets it grow with the program's age */
} PmHeapCommand;

/*
 * Returns when the command has ended, with the heap timeline of the program that held the most, of
 * all that it ran. `*exit_status` is what a shell would report, also after a failure.
 */
PmHeapTimeline *pm_heap_command_run(const PmHeapCommand *command, PmBinaries *binaries,
                                    PmPool *pool, int *exit_status, GError **error);
