/* A heap timeline: the live bytes of one process by allocation stack, from dump to dump. */
#pragma once

#include "profile/profile.h"
#include "profile/series.h"

/* Past this many dumps, about half are dropped: the first, the last and the largest stay. */
enum { PM_MAX_MOMENTS = 256 };

typedef struct {
    double objects, bytes;
    double variance; /* of `bytes`, if they are an estimate */
} PmLiveSize;

static inline void pm_live_size_add(PmLiveSize *sum, PmLiveSize amount, int sign)
{
    sum->objects += sign * amount.objects;
    sum->bytes += sign * amount.bytes;
    sum->variance += sign * amount.variance;
}

typedef enum {
    PM_TREND_GROWING,
    PM_TREND_HELD,      /* live in the last dump */
    PM_TREND_TEMPORARY, /* all freed by then */
    PM_TREND_COUNT,
} PmTrend;

typedef struct {
    const PmStack *stack;
    PmLiveSize allocated; /* in all, freed or not; zeros if not known */
    double peak;          /* bytes */
    gboolean is_exact;    /* none of its allocations was left to chance */
    GArray *sightings;    /* private: see pm_allocation_site_levels */
    /* These are set by pm_heap_timeline_finish. */
    PmLiveSize last;
    PmTrend trend;
    double per_hour; /* bytes; NaN unless it is growing */
} PmAllocationSite;

typedef struct {
    GArray *moments;  /* PmPoint: the time and all live bytes of each dump that is kept */
    GPtrArray *sites; /* PmAllocationSite */
    GHashTable *by_stack;
    guint dumps; /* also those that were dropped */
    gint64 sample_bytes;
    gboolean has_exit; /* the last dump was written as the process exited */
    gint64 min_age;
    int pid;
    char *program;
    /* A trace's totals are exact, and it has a moment at the true peak. Dumps have none of this. */
    gboolean is_traced;
    PmLiveSize allocated;
    double unfreed_calls;
    char *ending;
    const char *note; /* as a PmTrace's */
} PmHeapTimeline;

PmHeapTimeline *pm_heap_timeline_create(void);
void pm_heap_timeline_destroy(PmHeapTimeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmHeapTimeline, pm_heap_timeline_destroy)

/* Begins the next dump, which pm_heap_timeline_add then fills. A stack may be added more than once.
 */
void pm_heap_timeline_begin(PmHeapTimeline *timeline, gint64 time_us, gint64 sample_bytes,
                            gboolean is_at_exit);
void pm_heap_timeline_add(PmHeapTimeline *timeline, const PmStack *stack, PmLiveSize level,
                          PmLiveSize allocated);

/* For a timeline whose moments have all begun, and have their values: a stack that is new to it. */
PmAllocationSite *pm_heap_timeline_add_site(PmHeapTimeline *timeline, const PmStack *stack,
                                            const PmLiveSize *levels);

/*
 * Sets the trends, and orders the sites by trend and then by size. There must be a dump.
 * With a `min_age`, a stack's level at each moment becomes the lowest that it has been for that
 * long, and stacks that are left with nothing are dropped.
 */
void pm_heap_timeline_finish(PmHeapTimeline *timeline, gint64 min_age);

/* Fills in the site's level at each of the timeline's moments. */
void pm_allocation_site_levels(const PmAllocationSite *site, PmLiveSize levels[PM_MAX_MOMENTS]);

/* Half of the 95% interval of a level of the site, in bytes; 0 if that is exact. */
double pm_allocation_site_margin(const PmHeapTimeline *timeline, const PmAllocationSite *site,
                                 PmLiveSize level);

/* Bytes an hour, from `count` levels; NaN unless they grow steadily. */
double pm_heap_growth_rate(const PmPoint *moments, const PmLiveSize *levels, guint count,
                           gint64 sample_bytes);

/* The moment with the most live bytes. */
guint pm_heap_timeline_peak(const PmHeapTimeline *timeline);

/* From the first dump to the last. */
gint64 pm_heap_timeline_span(const PmHeapTimeline *timeline);

/* The dump of one moment, as a capture of `origin`. `experiments` is a set from a pool. */
PmCapture *pm_heap_timeline_capture(const PmHeapTimeline *timeline, guint moment, PmOrigin *origin,
                                    const char *experiments);

const char *pm_trend_name(PmTrend trend);
