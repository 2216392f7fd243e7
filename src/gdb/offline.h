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
 * Adds a thread, whose copy must stay until the run, unless GDB has nothing to offer, or it would
 * cost seconds or hold too much memory. Returns whether it did.
 *
 * The native `walk` supplies a sleeper's frame pointer, and tells the binaries that GDB needs. Some
 * room is kept for threads whose walk is incomplete.
 */
gboolean pm_gdb_batch_add(PmGdbBatch *batch, const PmThread *thread, const PmWalk *walk);

/* Returns frames by thread ID, as pm_gdb_output_frames does. */
GHashTable *pm_gdb_batch_run(PmGdbBatch *batch, GError **error);
