/* The result of `pmprof-heap stats`. */
#pragma once

#include "profile/heap_stats.h"

/* The lines on memory and on the allocator's totals, which captures have too. */
void pm_heap_write_text(GString *out, const PmHeap *heap);

void pm_heap_stats_write_text(GString *out, int pid, const char *program, const PmHeapStats *stats);
void pm_heap_stats_write_json(GString *out, int pid, const char *program, const PmHeapStats *stats);
