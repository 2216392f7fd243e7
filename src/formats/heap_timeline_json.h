/* The JSON that pmprof-heap profile prints. */
#pragma once

#include "profile/heap_timeline.h"

/* The heap timeline must be finished. The stacks are written one at a time, a line each. */
/* Of the first PmHeapTimeline, with the rest as its `others`. */
void pm_heap_timelines_write_json(GString *out, const GPtrArray *timelines);
