/* A finished heap timeline of allocation stacks, in words and as charts. */
#pragma once

#include "profile/heap_timeline.h"

/* The stacks by trend, at most `top` in all. */
void pm_heap_timeline_write_text(GString *out, const PmHeapTimeline *timeline, guint top);

/* A page with a chart of live bytes over time, and one for each trend. */
void pm_heap_timeline_write_html(GString *out, const PmHeapTimeline *timeline);
