#include "profile/trace_timeline.h"

#include "base/clock.h"

#include <math.h>

/* Begins the moments, and returns which of them is the peak's. */
static guint add_moments(PmHeapTimeline *timeline, const PmTrace *trace, gint64 started_us)
{
    const PmPoint *moments = (const PmPoint *)trace->moments->data;
    guint count = trace->moments->len, peak = 0;
    gint64 peak_us = trace->peak_time[0] / PM_MICROSECOND;
    while (peak + 1 < count && moments[peak].time_us <= peak_us)
        peak++;
    for (guint i = 0; i <= count; i++) {
        PmPoint point = i == peak ? (PmPoint){peak_us, trace->peak_bytes} : moments[i - (i > peak)];
        pm_heap_timeline_begin(timeline, started_us + point.time_us, MAX(trace->sample_bytes, 1),
                               !pm_trace_is_cut_short(trace));
        g_array_index(timeline->moments, PmPoint, i).value = point.value;
    }
    return peak;
}

PmHeapTimeline *pm_trace_to_timeline(const PmTrace *trace, gint64 started_us)
{
    PmHeapTimeline *timeline = pm_heap_timeline_create();
    timeline->pid = trace->pid;
    timeline->program = g_strdup(trace->program);
    timeline->is_traced = TRUE;
    timeline->allocated = trace->allocated;
    timeline->unfreed_calls = trace->unfreed.objects;
    timeline->ending = pm_trace_describe_ending(trace);
    timeline->note = trace->note;
    guint peak = add_moments(timeline, trace, started_us);
    for (guint i = 0; i < trace->sites->len; i++) {
        const PmTraceSite *site = trace->sites->pdata[i];
        if (site->is_mapping)
            continue;
        PmLiveSize levels[PM_MAX_MOMENTS];
        pm_trace_site_levels(trace, site, levels);
        for (guint moment = trace->moments->len; moment > peak; moment--)
            levels[moment] = levels[moment - 1];
        levels[peak] = pm_site_amount(site, PM_ALLOCATIONS_PEAK);
        PmAllocationSite *added = pm_heap_timeline_add_site(timeline, site->stack, levels);
        added->allocated = pm_site_amount(site, PM_ALLOCATIONS_ALL);
        added->peak = MAX(added->peak, site->highest);
        added->is_exact = !site->has_unseen;
    }
    return timeline;
}

static void add_cohort(PmTraceSite *site, PmCohortKind kind, PmLiveSize amount)
{
    PmCohort cohort = {kind,
                       0,
                       {round(amount.objects), round(amount.bytes)},
                       .most = {G_MAXINT64 / 2, G_MAXINT64 / 2, G_MAXINT64 / 2}};
    if (cohort.all.bytes > 0)
        g_array_append_val(site->cohorts, cohort);
}

static void add_site(PmTrace *trace, const PmAllocationSite *source)
{
    PmTraceSite *site = pm_trace_add_site(trace, source->stack, FALSE);
    site->class = source->last.bytes > 0 ? PM_CLASS_LEAKED : PM_CLASS_TEMPORARY;
    site->highest = source->peak;
    site->per_hour = source->per_hour;
    site->has_unseen = TRUE;
    PmLiveSize freed = source->allocated, levels[PM_MAX_MOMENTS];
    pm_live_size_add(&freed, source->last, -1);
    add_cohort(site, PM_COHORT_UNFREED, source->last);
    add_cohort(site, PM_COHORT_CULLED, freed);
    pm_allocation_site_levels(source, levels);
    for (guint i = 0; i < trace->moments->len; i++)
        if (levels[i].bytes != (i > 0 ? levels[i - 1].bytes : 0))
            g_array_append_val(site->changes, ((PmLevelChange){i, levels[i]}));
}

PmTrace *pm_trace_from_timeline(const PmHeapTimeline *timeline, gint64 started_us, PmPool *pool)
{
    PmTrace *trace = pm_trace_create();
    trace->pid = timeline->pid;
    trace->program = pm_pool_text(pool, timeline->program);
    trace->note = "has jemalloc linked in, so these are estimates from its own heap dumps";
    trace->ending = timeline->has_exit ? PM_ENDING_EXIT : PM_ENDING_RUNNING;
    trace->sample_bytes = timeline->sample_bytes;
    trace->peak_bytes = -1;
    g_array_append_val(trace->threads, ((PmTraceThread){0, ""}));
    for (guint i = 0; i < timeline->moments->len; i++) {
        PmPoint point = g_array_index(timeline->moments, PmPoint, i);
        point.time_us = MAX(point.time_us - started_us, 0);
        trace->ended = point.time_us * PM_MICROSECOND;
        g_array_append_val(trace->moments, point);
    }
    for (guint i = 0; i < timeline->sites->len; i++)
        add_site(trace, timeline->sites->pdata[i]);
    trace->allocated = pm_trace_amount(trace, PM_ALLOCATIONS_ALL, FALSE);
    trace->unfreed = pm_trace_amount(trace, PM_ALLOCATIONS_LEAKED, FALSE);
    return trace;
}
