/* The three ways to a stack for every thread. */
#pragma once

#include "capture/snapshot.h"
#include "settings/sampler_settings.h"

typedef struct {
    const PmSamplerSettings *settings;
    PmPool *pool;
    PmSpace *space;
    PmSnapshot *snapshot; /* NULL for a core file */
    gboolean has_tags;    /* its threads have variables with experiments */
} PmEngineInput;

/* Gives each of the snapshot's threads its stack, and sets the capture's engine and pause. */
gboolean pm_engine_run(const PmEngineInput *input, PmCapture *capture, GError **error);

/* Likewise for threads (PmThread) with their registers and thread pointers, and whose memory does
 * not change. */
gboolean pm_engine_run_on_core(const PmEngineInput *input, const GPtrArray *threads,
                               PmCapture *capture, GError **error);
