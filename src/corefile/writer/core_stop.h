/* Holds a process still for its core. One with a runtime is stopped between two collections. */
#pragma once

#include "corefile/heap_target.h"

typedef struct {
    PmHeapTarget *target;
    gint64 limit; /* of each pause */
    /* Runs before each stop, to discard the copy of an earlier one. */
    gboolean (*reset)(void *data, GError **error);
    /* As the work of PmFreezeRequest. */
    gboolean (*copy)(gint64 deadline, void *data, GError **error);
    void *data;
} PmCoreStop;

/* Fills `threads` with PmFrozenThread. `*pause` is that of the longest try, even on failure. */
gboolean pm_core_stop(const PmCoreStop *stop, GArray *threads, gint64 *pause, GError **error);
