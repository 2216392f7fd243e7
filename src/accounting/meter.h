/* Turns the readings of one process's counters into its captures' usage and CPU times. */
#pragma once

#include "accounting/counters.h"
#include "profile/capture.h"

typedef struct PmMeter PmMeter;

/* It takes `first`, a full reading. With a `birth` other than 0, it counts from then. */
PmMeter *pm_meter_create(PmCounters *first, gint64 birth);
void pm_meter_destroy(PmMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmMeter, pm_meter_destroy)

/* For a reading within a span. It may be the first to have request counts. */
void pm_meter_note(PmMeter *meter, const PmCounters *counters);

/*
 * Ends a span, and takes `counters`. `captures` are the span's PmCapture, one at least, and the
 * last gets the usage. The reading must be full, unless the span `is_last`.
 */
void pm_meter_end_span(PmMeter *meter, const GPtrArray *captures, PmCounters *counters,
                       gboolean is_last, PmPool *pool);

/*
 * For a process that is captured now and then, with a full reading or NULL, which it takes. `state`
 * is what the last call for that process returned, or "". A first capture has only its samples to
 * go by.
 */
char *pm_meter_resume(const char *state, PmCapture *capture, PmCounters *counters, PmPool *pool);

/* For how long that state is of use. A longer span would say little of the experiments in it. */
gint64 pm_meter_lifetime(const PmCapture *capture);
