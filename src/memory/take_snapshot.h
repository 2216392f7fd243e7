/* Makes a memory snapshot of a live process: stop, copy, resume. */
#pragma once

#include "memory/freeze.h"

typedef struct {
    PmProcess *process;
    gint64 max_pause;
    PmFreezeTiming timing;
    /* Runs after the pause. If it fails with PM_ERROR_UNAVAILABLE, the copy is taken again. */
    gboolean (*check)(const PmMemorySnapshot *snapshot, void *data, GError **error);
    void *check_data;
    /* Adds the kernel's pointers and shared memory, unless they would lead to a refusal. */
    gboolean wants_all_roots;
} PmMemorySnapshotRequest;

/*
 * Refuses, before any stop, if the estimated pause is too long or memory is too short. The
 * memory snapshot's pause is the longest of the tries.
 */
PmMemorySnapshot *pm_memory_snapshot_take(const PmMemorySnapshotRequest *request, GError **error);
