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
} PmCaptureTally;

void pm_capture_tally_add(PmCaptureTally *sum, const PmCaptureTally *more);
guint64 pm_capture_tally_failures(const PmCaptureTally *tally);
