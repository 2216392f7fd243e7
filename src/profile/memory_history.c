#include "profile/memory_history.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

enum { STRETCHES = 100, MOST_READINGS = 4 * STRETCHES + 2 };

const PmHeapFigure pm_watched_figures[PM_WATCHED_FIGURES] = {
    PM_HEAP_MANAGED,   PM_HEAP_GEN2,   PM_HEAP_LARGE, PM_HEAP_IN_USE,
    PM_HEAP_ANONYMOUS, PM_HEAP_SYSTEM, PM_HEAP_RSS,   PM_HEAP_SWAP};

PmTrack *pm_track_create(PmOrigin *origin)
{
    PmTrack *track = g_new(PmTrack, 1);
    *track = (PmTrack){g_rc_box_acquire(origin),
                       .readings = g_array_new(FALSE, FALSE, sizeof(PmReading))};
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        track->growth[i].per_hour = NAN;
    return track;
}

static void track_destroy(void *data)
{
    g_autofree PmTrack *track = data;
    pm_origin_unref(track->origin);
    g_array_unref(track->readings);
}

int pm_track_figures_used(const PmTrack *track)
{
    int used = PM_HEAP_NATIVE_COUNT;
    for (guint i = 0; i < track->readings->len && used < PM_HEAP_FIGURE_COUNT; i++)
        used = pm_heap_figures_used(g_array_index(track->readings, PmReading, i).figure);
    return used;
}

GArray *pm_track_points(const PmTrack *track, PmHeapFigure figure)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(PmPoint));
    for (guint i = 0; i < track->readings->len; i++) {
        const PmReading *reading = &g_array_index(track->readings, PmReading, i);
        if (reading->figure[figure] != PM_UNKNOWN)
            g_array_append_val(points,
                               ((PmPoint){reading->time_us, (double)reading->figure[figure]}));
    }
    return points;
}

PmHeapFigure pm_track_growing_figure(const PmTrack *track)
{
    for (int i = 0; i < PM_WATCHED_FIGURES; i++)
        if (track->growth[pm_watched_figures[i]].is_steady)
            return pm_watched_figures[i];
    return PM_HEAP_FIGURE_COUNT;
}

static void measure(PmTrack *track)
{
    /* Less than this is a few pages, or negligible for a process of that size. */
    const double least_bytes = 64 << 10, least_share = 0.001;
    for (int i = 0; i < PM_WATCHED_FIGURES; i++) {
        g_autoptr(GArray) points = pm_track_points(track, pm_watched_figures[i]);
        double size = points->len > 0 ? g_array_index(points, PmPoint, points->len - 1).value : 0;
        track->growth[pm_watched_figures[i]] =
            pm_growth_measure(points, fmax(least_bytes, least_share * size));
    }
}

static void mark_extremes(const PmReading *all, guint first, guint end, PmHeapFigure figure,
                          guint8 *is_kept)
{
    guint least = end, most = end;
    for (guint i = first; i < end; i++) {
        gint64 value = all[i].figure[figure];
        if (value == PM_UNKNOWN)
            continue;
        least = least == end || value < all[least].figure[figure] ? i : least;
        most = most == end || value > all[most].figure[figure] ? i : most;
    }
    if (least < end)
        is_kept[least] = is_kept[most] = TRUE;
}

/* Means would flatten the peak that got a process killed, so real readings are kept. */
static GArray *thinned(const GArray *readings)
{
    const PmReading *all = (const PmReading *)readings->data;
    guint count = readings->len;
    gint64 step = (all[count - 1].time_us - all->time_us) / STRETCHES + 1;
    g_autofree guint8 *is_kept = g_malloc0(count);
    is_kept[0] = is_kept[count - 1] = TRUE;
    for (guint stretch = 1, end = 0; stretch <= STRETCHES; stretch++) {
        guint first = end;
        while (end < count && all[end].time_us - all->time_us < stretch * step)
            end++;
        mark_extremes(all, first, end, PM_HEAP_RSS, is_kept);
        mark_extremes(all, first, end, PM_HEAP_IN_USE, is_kept);
        mark_extremes(all, first, end, PM_HEAP_MANAGED, is_kept);
    }
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(PmReading));
    for (guint i = 0; i < count; i++)
        if (is_kept[i])
            g_array_append_val(kept, all[i]);
    return kept;
}

static double rate_of(const PmTrack *track)
{
    PmHeapFigure figure = pm_track_growing_figure(track);
    return figure < PM_HEAP_FIGURE_COUNT ? track->growth[figure].per_hour : 0;
}

static gint64 last_size(const PmTrack *track)
{
    return g_array_index(track->readings, PmReading, track->readings->len - 1).figure[PM_HEAP_RSS];
}

static int compare_tracks(const void *left, const void *right)
{
    const PmTrack *a = *(PmTrack *const *)left, *b = *(PmTrack *const *)right;
    int order = PM_COMPARE(rate_of(b), rate_of(a));
    if (order == 0)
        order = PM_COMPARE(last_size(b), last_size(a));
    return order != 0 ? order : PM_COMPARE(a->origin->id, b->origin->id);
}

static void keep_top(PmHistory *history)
{
    g_ptr_array_sort(history->tracks, compare_tracks);
    g_ptr_array_set_size(history->tracks, (int)MIN(history->tracks->len, history->top));
}

static void close_track(PmHistory *history)
{
    PmTrack *track = g_steal_pointer(&history->open);
    if (!track)
        return;
    measure(track);
    if (track->readings->len > MOST_READINGS) {
        g_autoptr(GArray) all = track->readings;
        track->readings = thinned(all);
    }
    history->processes++;
    history->unjudged += track->captures < PM_LEAST_GROWTH_POINTS;
    history->growing += pm_track_growing_figure(track) < PM_HEAP_FIGURE_COUNT;
    g_ptr_array_add(history->tracks, track);
    if (history->tracks->len > 2 * history->top)
        keep_top(history);
}

PmHistory *pm_history_create(guint top)
{
    PmHistory *history = g_new(PmHistory, 1);
    *history = (PmHistory){g_ptr_array_new_with_free_func(track_destroy), .top = top};
    return history;
}

void pm_history_destroy(PmHistory *history)
{
    g_clear_pointer(&history->open, track_destroy);
    g_ptr_array_unref(history->tracks);
    g_free(history);
}

void pm_history_add(PmHistory *history, const PmCapture *capture)
{
    if (!history->open || history->open->origin->id != capture->origin->id) {
        close_track(history);
        history->open = pm_track_create(capture->origin);
    }
    PmTrack *track = history->open;
    PmReading reading = {capture->time_us};
    memcpy(reading.figure, capture->heap.figure, sizeof reading.figure);
    g_array_append_val(track->readings, reading);
    track->captures++;
    if (capture->heap.allocator)
        track->allocator = capture->heap.allocator;
}

void pm_history_finish(PmHistory *history)
{
    close_track(history);
    keep_top(history);
}
