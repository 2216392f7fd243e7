/* The daemon's own metrics, as text for Prometheus. */
#pragma once

#include "daemon/destination.h"
#include "daemon/spending.h"

/* Since the daemon started. */
typedef struct {
    PmCaptureCounters sampling;
    PmGapsInForce gaps;
    double upload_failures[PM_DESTINATION_COUNT];
} PmTotals;

void pm_metrics_write_totals(GString *out, const PmDaemonSettings *settings,
                             const PmTotals *totals);

/* Those that are read from the store. If it cannot be read, they are left out and one says so. */
void pm_metrics_write_store(GString *out, const PmDaemonSettings *settings);
