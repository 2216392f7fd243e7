/* The live bytes of a trace and of its sites at even gaps, which double as the trace goes on. */
#pragma once

#include "profile/heap_trace.h"

typedef struct {
    PmTrace *trace;
    gint64 gap, due;
    GArray *live;    /* PmLiveSize, by site */
    GArray *changed; /* the sites that have, since the last moment: guint */
    GByteArray *has_changed;
} PmLevels;

void pm_levels_init(PmLevels *levels, PmTrace *trace, gint64 gap);
void pm_levels_deinit(PmLevels *levels);

/* For the site's first change since the last moment. */
void pm_levels_note_change(PmLevels *levels, guint site);

/* Adds `sign` times the amount to the site, and returns its level. */
static inline const PmLiveSize *pm_levels_change(PmLevels *levels, guint site, PmLiveSize amount,
                                                 int sign)
{
    if (site >= levels->live->len || !levels->has_changed->data[site])
        pm_levels_note_change(levels, site);
    PmLiveSize *level = &g_array_index(levels->live, PmLiveSize, site);
    pm_live_size_add(level, amount, sign);
    /* Weights that are added and taken away leave rounding behind. */
    if (level->objects < 0.5 && level->bytes < 0.5)
        *level = (PmLiveSize){0};
    return level;
}

/* Takes the moments that are due before an event at `time`. */
void pm_levels_advance(PmLevels *levels, gint64 time, double live_bytes);

/* Takes the last, at the trace's end, and finds the sites that grew steadily until its teardown. */
void pm_levels_finish(PmLevels *levels, double live_bytes);
