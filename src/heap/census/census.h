/* The object graph of a process's heap, live or from a core file. */
#pragma once

#include "corefile/heap_target.h"
#include "heap/census/graph.h"

typedef enum {
    PM_CENSUS_NATIVE = 1,   /* malloc's heap, even if there is a managed one */
    PM_CENSUS_NO_ROOTS = 2, /* roots will not be asked for, which can shorten the pause */
} PmCensusFlags;

/*
 * The heap is the managed one if there is one, and else malloc's. A live process is stopped for at
 * most `max_pause` at a time. The target must outlive the graph.
 */
PmGraph *pm_census_take(PmHeapTarget *target, gint64 max_pause, guint flags, GError **error);
