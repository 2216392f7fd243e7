#include "heap/trace/levels.h"

#include "base/clock.h"

#include <math.h>

enum {
    MOST_MOMENTS = PM_MAX_MOMENTS / 2,
    LEAST_GRAIN = 1024
}; /* a few small blocks are no growth */

/* A shorter run is all start-up. */
#define LEAST_SPAN_OF_GROWTH (PM_SECOND / 2)

void pm_levels_init(PmLevels *levels, PmTrace *trace, gint64 gap)
{
    *levels = (PmLevels){trace,
                         gap,
                         trace->began,
                         g_array_new(FALSE, TRUE, sizeof(PmLiveSize)),
                         g_array_new(FALSE, FALSE, sizeof(guint)),
                         g_byte_array_new()};
}

void pm_levels_deinit(PmLevels *levels)
{
    g_array_unref(levels->live);
    g_array_unref(levels->changed);
    g_byte_array_unref(levels->has_changed);
}

void pm_levels_note_change(PmLevels *levels, guint site)
{
    while (site >= levels->live->len) {
        g_array_set_size(levels->live, levels->live->len + 1);
        g_byte_array_append(levels->has_changed, &(guint8){0}, 1);
    }
    g_array_append_val(levels->changed, site);
    levels->has_changed->data[site] = TRUE;
}

static void take_moment(PmLevels *levels, gint64 time, double live_bytes)
{
    PmTrace *trace = levels->trace;
    for (guint i = 0; i < levels->changed->len; i++) {
        guint index = g_array_index(levels->changed, guint, i);
        GArray *changes = ((PmTraceSite *)trace->sites->pdata[index])->changes;
        PmLevelChange change = {trace->moments->len,
                                g_array_index(levels->live, PmLiveSize, index)};
        PmLiveSize before = changes->len > 0
                                ? g_array_index(changes, PmLevelChange, changes->len - 1).level
                                : (PmLiveSize){0};
        if (change.level.bytes != before.bytes || change.level.objects != before.objects)
            g_array_append_val(changes, change);
        levels->has_changed->data[index] = FALSE;
    }
    g_array_set_size(levels->changed, 0);
    g_array_append_val(trace->moments, ((PmPoint){time / PM_MICROSECOND, live_bytes}));
}

/* Keeps the even moments, of which the last is one. */
static void double_gap(PmLevels *levels)
{
    PmTrace *trace = levels->trace;
    PmPoint *moments = (PmPoint *)trace->moments->data;
    for (guint i = 0; i < trace->moments->len; i += 2)
        moments[i / 2] = moments[i];
    g_array_set_size(trace->moments, trace->moments->len / 2 + 1);
    for (guint i = 0; i < trace->sites->len; i++) {
        GArray *all = ((PmTraceSite *)trace->sites->pdata[i])->changes;
        PmLevelChange *changes = (PmLevelChange *)all->data;
        guint count = 0;
        for (guint j = 0; j < all->len; j++) {
            PmLevelChange change = {(changes[j].moment + 1) / 2, changes[j].level};
            count -= count > 0 && changes[count - 1].moment == change.moment;
            changes[count++] = change;
        }
        g_array_set_size(all, count);
    }
    levels->gap *= 2;
}

void pm_levels_advance(PmLevels *levels, gint64 time, double live_bytes)
{
    while (time >= levels->due) {
        take_moment(levels, levels->due, live_bytes);
        if (levels->trace->moments->len > MOST_MOMENTS)
            double_gap(levels);
        levels->due += levels->gap;
    }
}

void pm_levels_finish(PmLevels *levels, double live_bytes)
{
    PmTrace *trace = levels->trace;
    take_moment(levels, trace->ended, live_bytes);
    const PmPoint *moments = (const PmPoint *)trace->moments->data;
    guint working = trace->moments->len;
    while (working > 1 && moments[working - 1].time_us >= trace->teardown / PM_MICROSECOND)
        working--;
    if ((moments[working - 1].time_us - moments->time_us) * PM_MICROSECOND < LEAST_SPAN_OF_GROWTH)
        return;
    for (guint i = 0; i < trace->sites->len; i++) {
        PmTraceSite *site = trace->sites->pdata[i];
        if (site->changes->len < 3 || site->class > PM_CLASS_HELD)
            continue;
        PmLiveSize series[PM_MAX_MOMENTS];
        pm_trace_site_levels(trace, site, series);
        site->per_hour =
            pm_heap_growth_rate(moments, series, working, MAX(trace->sample_bytes, LEAST_GRAIN));
    }
}
