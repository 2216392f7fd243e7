/* What a recording took, missed and cost. Its size does not depend on the recording's length. */
#pragma once

#include "profile/capture.h"

/* Each bucket of pauses is 2% wider than the last; together they reach from 1 us to minutes. */
enum { PM_PAUSE_BUCKETS = 1024 };

typedef struct {
    gint64 elapsed;
    gboolean is_whole_run; /* the last command has ended by itself */
    guint64 captures, missed, samples, incomplete, stops;
    guint64 paused; /* captures in which a thread was stopped */
    gint64 longest_pause;
    guint64 pauses[PM_PAUSE_BUCKETS];
} PmRecordingTotals;

void pm_recording_totals_add(PmRecordingTotals *totals, const PmCapture *capture);

char *pm_recording_totals_text(const PmRecordingTotals *totals);
json_t *pm_recording_totals_to_json(const PmRecordingTotals *totals);
