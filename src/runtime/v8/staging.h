/*
 * What is read while the thread stands still: which function each frame runs.
 *
 * A frame points to a closure, which may be young, and so move within a millisecond. Its
 * SharedFunctionInfo is old. One system call reads those pointers for all frames. What they point
 * to is read in the stop only when it is new: a function that was there before the stop, and is
 * there after it, was there in it.
 */
#pragma once

#include "proc/process.h"
#include "runtime/runtime.h"
#include "runtime/v8/functions.h"

/* A thread's `staged` is an array of these. Some are of frames that have returned. */
typedef struct {
    guint64 closure;
    PmV8Identity identity;
} PmV8Staged;

typedef struct PmV8Staging PmV8Staging;

PmV8Staging *pm_v8_staging_create(const PmProcess *process, PmV8Heap *heap);
void pm_v8_staging_destroy(PmV8Staging *staging);

/* As the `stage` of a runtime. */
gsize pm_v8_staging_run(PmV8Staging *staging, const PmStagedThread *thread,
                        guint8 buffer[PM_MAX_STAGED_BYTES]);

/* Tells it whether a staged function was still there after the stop. */
void pm_v8_staging_report(PmV8Staging *staging, PmV8Identity identity, gboolean is_there);
