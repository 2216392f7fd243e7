/*
 * Holds every thread of a process still at once. No signal is sent, and each system call is
 * repaired. A sleeper whose call cannot be is left asleep, and must not wake meanwhile.
 */
#pragma once

#include "memory/memory_snapshot.h"
#include "runtime/runtime.h"

typedef struct {
    PmProcess *process;
    gint64 limit;                 /* of the pause */
    const PmFreezeTiming *timing; /* its `check_moment` is left to the caller */
    /* Runs while all are still, and must return by the deadline. */
    gboolean (*work)(gint64 deadline, void *data, GError **error);
    void *work_data;
    gint64 work_time; /* as an earlier try has shown it to be; or 0 */
} PmFreezeRequest;

/*
 * Fills `threads` with PmFrozenThread. `*pause` is set even on failure. PM_ERROR_UNAVAILABLE means
 * that another try may succeed.
 */
gboolean pm_freeze(const PmFreezeRequest *request, GArray *threads, gint64 *pause, GError **error);
