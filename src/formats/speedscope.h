/* speedscope's JSON. `title` may be any bytes. */
#pragma once

#include "formats/thread_traces.h"

void pm_speedscope_write(GString *out, const PmProfile *profile, const char *title);

/* A profile for each thread, in time's order, and the busiest first. */
void pm_speedscope_write_threads(GString *out, const PmThreadTraces *traces, const char *title);
