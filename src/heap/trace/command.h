/* Runs a user's command with the tracer preloaded. */
#pragma once

#include "heap/trace/events.h"
#include "symbols/binary.h"

typedef struct {
    char **argv;
    guint64 sample_bytes; /* 0 for every allocation */
    PmEventSink *sink;
    PmBinaries *binaries;
    PmPool *pool;
} PmTracedCommand;

/*
 * Returns when the command and all that it started have ended, or the user has ended the wait. Each
 * trace has then had its end. `*exit_status` is what a shell would report, also after a failure.
 */
gboolean pm_traced_command_run(const PmTracedCommand *command, int *exit_status, GError **error);
