/* What the collector tells of itself: /healthz and /metrics. Any thread may call these. */
#pragma once

#include "collector/reply.h"

extern const PmRoute pm_monitor_routes[];

/* `expose` appends the metrics that the caller keeps itself. */
PmMonitor *pm_monitor_create(void (*expose)(void *data, GString *out), void *data);
void pm_monitor_destroy(PmMonitor *monitor);

/* `route` is NULL for a request that has none. */
void pm_monitor_count_request(PmMonitor *monitor, const PmRoute *route, PmRefusalCause cause,
                              gint64 duration);
void pm_monitor_count_batch(PmMonitor *monitor, const PmBatchReceipt *receipt);
