/*
 * Lasting changes in one selection's history. Each function's series proposes times, and the diff
 * of the ranges around a time then names the causes. docs/reference/changes.md has the method.
 */
#pragma once

#include "changes/function_series.h"
#include "diff/result.h"

typedef struct {
    char *name; /* PM_ALL_FUNCTIONS for a cost that no one function accounts for */
    gint64 time_us;
    PmValues unit;
    PmChange change, total;
    PmTimeRange range[PM_SIDES];
    GPtrArray *builds, *experiments; /* texts: those that came with it */
    gboolean needs_focus;            /* see PmCause */
} PmLastingChange;

/* Its size, as a fraction of all the time before. */
static inline double pm_lasting_change_share(const PmLastingChange *change)
{
    return pm_change_delta(&change->change) / change->total.value[PM_SIDE_A];
}

/* It keeps what it has read, so that a later search reads little. */
typedef struct PmChangeSearch PmChangeSearch;

PmChangeSearch *pm_change_search_create(void);
void pm_change_search_destroy(PmChangeSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmChangeSearch, pm_change_search_destroy)

gsize pm_change_search_bytes(const PmChangeSearch *search);

/* `timeline` is the source's, by experiment. Gives PmLastingChange, the latest first. */
GPtrArray *pm_change_search_run(PmChangeSearch *search, const PmRangeSource *source,
                                const PmCpuTimeline *timeline, GError **error);
