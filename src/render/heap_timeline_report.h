/* Finished heap timelines, one for each process and the main one first, for people. */
#pragma once

#include "profile/heap_timeline.h"

/* `top` is how many stacks of the first it shows. */
void pm_heap_timelines_write_text(GString *out, const GPtrArray *timelines, guint top);

void pm_heap_timelines_write_html(GString *out, const GPtrArray *timelines);
