/* The options of pmprof-heap profile. */
#pragma once

#include "cli/options.h"

typedef struct {
    guint64 sample_bytes;
    gint64 duration, interval, min_age; /* each 0 if it was not given */
    gboolean at_peak;
} PmHeapProfileSettings;

extern const PmOption pm_heap_profile_options[]; /* for a PmHeapSettings */
