/* The three ways to a stack for every thread. */
#pragma once

#include "capture/snapshot.h"
#include "runtime/goroutine.h"
#include "settings/sampler_settings.h"
#include "waits/wait_reader.h"

typedef struct {
    const PmSamplerSettings *settings;
    PmPool *pool;
    PmSpace *space;
    PmSnapshot *snapshot;          /* NULL for a core file */
    gboolean has_tags;             /* its threads have variables with experiments */
    PmGoroutineCopier *goroutines; /* NULL until Go has been found in the process; free it */
    guint64 searched_for_go;       /* the start of the last module that was */
    PmWaitReader *waits;           /* NULL if nobody wants them; free it */
} PmEngineInput;

/* If Go's runtime is in the module at `address`, has goroutines copied from now on. */
void pm_engine_find_go(PmEngineInput *input, guint64 address);

/* Gives each of the snapshot's threads its stack, and sets the capture's engine, pause and waits.
 */
gboolean pm_engine_run(PmEngineInput *input, PmCapture *capture, GError **error);

/* Likewise for threads (PmThread) with their registers and thread pointers, and whose memory does
 * not change. */
gboolean pm_engine_run_on_core(PmEngineInput *input, const GPtrArray *threads, PmCapture *capture,
                               GError **error);
