/*
 * Tells a leak from a cache, and from what a program frees on its way out.
 *
 * Ages are counted in a site's own later calls, and not in time, so that a busy machine changes no
 * verdict.
 */
#pragma once

#include "profile/heap_trace.h"

/*
 * The teardown is the last stretch of a process in which frees far outnumber allocations. It is
 * known only at the end, so each stretch that could be it has a number.
 */
typedef struct {
    guint64 number;
    gint64 began, last_event;
    guint64 lead; /* of the frees; 0 if no stretch is under way */
} PmTeardown;

void pm_teardown_note_allocation(PmTeardown *teardown, gint64 time);

/* Returns whether a block that was born at that time is now freed by the stretch. */
gboolean pm_teardown_note_free(PmTeardown *teardown, gint64 time, gint64 born);

/* Ends a stretch that a pause has followed. Returns whether one is under way. */
gboolean pm_teardown_is_under_way(PmTeardown *teardown, gint64 time);

typedef struct {
    guint64 count;
    guint32 youngest, oldest;
} PmAges;

void pm_ages_add(PmAges *ages, guint32 age);

typedef struct {
    guint64 calls;
    guint64 live_count, most_count;
    guint64 calls_when_empty; /* before the last call that found none of its blocks live */
    guint64 calls_when_grown; /* at the last call that took it a tenth above `marked` */
    PmLiveSize marked;
    gboolean has_freed_at_once; /* a block, with no allocation of the process in between */
    PmAges freed, torn_down, unfreed;
    guint64 teardown; /* the number of the stretch that `torn_down` is of */
} PmSiteHistory;

/* `level` includes the new block. */
void pm_history_note_allocation(PmSiteHistory *history, const PmLiveSize *level,
                                gboolean is_resize);

/* `teardown` is the number of the stretch that freed it, or 0. */
void pm_history_note_free(PmSiteHistory *history, guint32 age, guint64 teardown);

/* Sets the site's class, and what it holds. `trace` has its ending. */
void pm_history_classify(PmSiteHistory *history, guint64 teardown, const PmTrace *trace,
                         PmTraceSite *site);
