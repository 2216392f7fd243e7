/* heaptrack's text format, for heaptrack_print and heaptrack_gui. */
#pragma once

#include "profile/heap_trace.h"

/* Each level of a stack is one block, so only bytes mean anything. */
void pm_heaptrack_write(GString *out, const PmHeapTimeline *timeline);

/* With a line for each call, and the true leaks and peak. It fails if that is too much. */
gboolean pm_heaptrack_write_trace(GString *out, const PmTrace *trace, GError **error);
