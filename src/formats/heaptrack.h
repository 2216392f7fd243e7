/* The data files that heaptrack_print and heaptrack_gui read. */
#pragma once

#include "profile/heap_timeline.h"

/*
 * The format has single allocations and no weights, so all that a stack holds at a moment is
 * written as one allocation. Bytes, peaks and leaks are right; numbers of calls mean nothing.
 */
void pm_heaptrack_write(GString *out, const PmHeapTimeline *timeline);
