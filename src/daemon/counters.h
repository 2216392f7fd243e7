/* What the daemon counts. It holds no pointers, so processes can share it. */
#pragma once

#include "net/prometheus.h"

/* Why a capture failed. */
typedef enum {
    PM_CAUSE_DENIED,
    PM_CAUSE_LIMIT,
    PM_CAUSE_STORE,
    PM_CAUSE_CRASHED,
    PM_CAUSE_HUNG,
    PM_CAUSE_OTHER,
    PM_CAUSE_COUNT,
} PmFailureCause;

typedef struct {
    guint64 captures;
    guint64 failures[PM_CAUSE_COUNT];
    PmHistogram pauses;
} PmCaptureCounters;

void pm_capture_counters_add(PmCaptureCounters *sum, const PmCaptureCounters *more);
guint64 pm_capture_counters_failures(const PmCaptureCounters *counters);
