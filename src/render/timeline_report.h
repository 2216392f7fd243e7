/* CPU over time, for a terminal, for scripts or for a browser. */
#pragma once

#include "profile/cpu_timeline.h"
#include "render/format.h"

/* `source` may be NULL. The first gives ChartsData of share/web/types.d.ts. */
json_t *pm_cpu_timeline_to_charts(const PmCpuTimeline *timeline, const char *source);
void pm_cpu_timeline_write(GString *out, PmFormat format, const PmCpuTimeline *timeline,
                           const char *source);
