/* A trace as a heap timeline, and the reverse. */
#pragma once

#include "profile/heap_trace.h"

/* With a moment at the exact peak, and without mappings. It is not yet finished. */
PmHeapTimeline *pm_trace_to_timeline(const PmTrace *trace, gint64 started_us);

/* For a finished timeline of jemalloc's dumps, which know of no lifetime, thread or peak. */
PmTrace *pm_trace_from_timeline(const PmHeapTimeline *timeline, gint64 started_us, PmPool *pool);
