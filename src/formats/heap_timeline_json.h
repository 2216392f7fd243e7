/* The JSON that pmprof-heap profile prints. */
#pragma once

#include "profile/heap_timeline.h"

/* The heap timeline must be finished. The stacks are written one at a time, a line each. */
void pm_heap_timeline_write_json(GString *out, const PmHeapTimeline *timeline);
