/* Engine `gdb`: GDB unwinds a snapshot, while the target runs on. */
#pragma once

#include "capture/thread.h"
#include "gdb/session.h"
#include "unwind/walk.h"

typedef struct PmGdbBatch PmGdbBatch;

PmGdbBatch *pm_gdb_batch_create(const PmGdbSettings *settings, PmSpace *space);
void pm_gdb_batch_destroy(PmGdbBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmGdbBatch, pm_gdb_batch_destroy)

/*
 * Adds a thread, whose copy must stay until the run. The native `walk` supplies the frame pointer
 * of a sleeping thread, and tells which binaries GDB needs. A thread is left out if it is so deep
 * that GDB would take seconds, or if it crosses code after which GDB would invent frames.
 */
void pm_gdb_batch_add(PmGdbBatch *batch, const PmThread *thread, const PmWalk *walk);

/* Returns frames by thread ID, as pm_gdb_output_frames does. */
GHashTable *pm_gdb_batch_run(PmGdbBatch *batch, GError **error);
