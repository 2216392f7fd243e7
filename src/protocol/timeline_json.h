/* CPU over time, as a collector answers and pmprof-report writes it. */
#pragma once

#include "profile/cpu_timeline.h"

json_t *pm_cpu_timeline_encode(const PmCpuTimeline *timeline);
PmCpuTimeline *pm_cpu_timeline_decode(json_t *document, GError **error);
