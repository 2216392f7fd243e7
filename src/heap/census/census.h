/* The object graph of a process's heap, live or from a core file. */
#pragma once

#include "corefile/heap_target.h"
#include "heap/census/graph.h"

/*
 * The heap is the managed one if there is one, unless `is_native`, and else malloc's. A live
 * process is stopped for at most `max_pause` at a time. The target must outlive the graph.
 */
PmGraph *pm_census_take(PmHeapTarget *target, gint64 max_pause, gboolean is_native, GError **error);
