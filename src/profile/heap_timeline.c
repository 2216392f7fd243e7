#include "profile/heap_timeline.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { LEAST_SAMPLES = 4 }; /* less than this many is noise */

/* Most stacks have nothing live in most dumps, so a site lists only the others. */
typedef struct {
    guint moment;
    PmLiveSize level;
} Sighting;

static PmPoint *moments_of(const PmHeapTimeline *timeline)
{
    return (PmPoint *)timeline->moments->data;
}

static void site_destroy(void *site)
{
    g_array_unref(((PmAllocationSite *)site)->sightings);
    g_free(site);
}

PmHeapTimeline *pm_heap_timeline_create(void)
{
    PmHeapTimeline *timeline = g_new0(PmHeapTimeline, 1);
    timeline->moments = g_array_new(FALSE, FALSE, sizeof(PmPoint));
    timeline->sites = g_ptr_array_new_with_free_func(site_destroy);
    timeline->by_stack = g_hash_table_new(NULL, NULL);
    return timeline;
}

void pm_heap_timeline_destroy(PmHeapTimeline *timeline)
{
    g_hash_table_unref(timeline->by_stack);
    g_ptr_array_unref(timeline->sites);
    g_array_unref(timeline->moments);
    g_free(timeline->program);
    g_free(timeline->ending);
    g_free(timeline);
}

void pm_allocation_site_levels(const PmAllocationSite *site, PmLiveSize levels[PM_MAX_MOMENTS])
{
    memset(levels, 0, PM_MAX_MOMENTS * sizeof *levels);
    for (guint i = 0; i < site->sightings->len; i++) {
        const Sighting *sighting = &g_array_index(site->sightings, Sighting, i);
        levels[sighting->moment] = sighting->level;
    }
}

static void sight(PmAllocationSite *site, guint moment, PmLiveSize level)
{
    if (level.bytes <= 0)
        return;
    GArray *all = site->sightings;
    if (all->len == 0 || g_array_index(all, Sighting, all->len - 1).moment != moment)
        g_array_append_val(all, ((Sighting){moment}));
    PmLiveSize *sum = &g_array_index(all, Sighting, all->len - 1).level;
    pm_live_size_add(sum, level, 1);
    site->peak = MAX(site->peak, sum->bytes);
}

guint pm_heap_timeline_peak(const PmHeapTimeline *timeline)
{
    guint peak = 0;
    for (guint i = 0; i < timeline->moments->len; i++)
        peak = moments_of(timeline)[i].value >= moments_of(timeline)[peak].value ? i : peak;
    return peak;
}

gint64 pm_heap_timeline_span(const PmHeapTimeline *timeline)
{
    const PmPoint *moments = moments_of(timeline);
    return (moments[timeline->moments->len - 1].time_us - moments[0].time_us) * PM_MICROSECOND;
}

/* What stays is spread evenly over time, however the dumps were. */
static void thin(PmHeapTimeline *timeline)
{
    PmPoint *moments = moments_of(timeline);
    gint64 least_gap = pm_heap_timeline_span(timeline) / PM_MICROSECOND / (PM_MAX_MOMENTS / 2) + 1;
    guint kept[PM_MAX_MOMENTS], count = 0, peak = pm_heap_timeline_peak(timeline);
    for (guint i = 0; i < PM_MAX_MOMENTS; i++) {
        if (i == 0 || i == peak || i == PM_MAX_MOMENTS - 1 ||
            moments[i].time_us - moments[count - 1].time_us >= least_gap) {
            moments[count] = moments[i];
            kept[count++] = i;
        }
    }
    g_array_set_size(timeline->moments, count);
    for (guint i = 0; i < timeline->sites->len; i++) {
        PmAllocationSite *site = timeline->sites->pdata[i];
        PmLiveSize levels[PM_MAX_MOMENTS];
        pm_allocation_site_levels(site, levels);
        g_array_set_size(site->sightings, 0);
        for (guint moment = 0; moment < count; moment++)
            sight(site, moment, levels[kept[moment]]);
    }
}

void pm_heap_timeline_begin(PmHeapTimeline *timeline, gint64 time_us, gint64 sample_bytes,
                            gboolean is_at_exit)
{
    if (timeline->moments->len == PM_MAX_MOMENTS)
        thin(timeline);
    /* A file's time is coarse, and the clock can be set back. */
    if (timeline->moments->len > 0)
        time_us = MAX(time_us, moments_of(timeline)[timeline->moments->len - 1].time_us + 1);
    g_array_append_val(timeline->moments, ((PmPoint){time_us, 0}));
    timeline->dumps++;
    timeline->sample_bytes = MAX(timeline->sample_bytes, sample_bytes);
    timeline->has_exit = is_at_exit;
    for (guint i = 0; i < timeline->sites->len; i++)
        ((PmAllocationSite *)timeline->sites->pdata[i])->allocated = (PmLiveSize){0};
}

static PmAllocationSite *site_of(PmHeapTimeline *timeline, const PmStack *stack)
{
    PmAllocationSite *site = g_hash_table_lookup(timeline->by_stack, pm_stack_key_by_lines(stack));
    if (!site) {
        site = g_new(PmAllocationSite, 1);
        *site = (PmAllocationSite){stack, .sightings = g_array_new(FALSE, FALSE, sizeof(Sighting))};
        g_ptr_array_add(timeline->sites, site);
        g_hash_table_insert(timeline->by_stack, pm_stack_key_by_lines(stack), site);
    }
    return site;
}

void pm_heap_timeline_add(PmHeapTimeline *timeline, const PmStack *stack, PmLiveSize level,
                          PmLiveSize allocated)
{
    PmAllocationSite *site = site_of(timeline, stack);
    guint moment = timeline->moments->len - 1;
    sight(site, moment, level);
    pm_live_size_add(&site->allocated, allocated, 1);
    moments_of(timeline)[moment].value += level.bytes;
}

PmAllocationSite *pm_heap_timeline_add_site(PmHeapTimeline *timeline, const PmStack *stack,
                                            const PmLiveSize *levels)
{
    PmAllocationSite *site = site_of(timeline, stack);
    for (guint moment = 0; moment < timeline->moments->len; moment++)
        sight(site, moment, levels[moment]);
    return site;
}

/* Where nothing was sampled, up to three samples' worth can hide. */
double pm_allocation_site_margin(const PmHeapTimeline *timeline, const PmAllocationSite *site,
                                 PmLiveSize level)
{
    const double z = 1.96, hidden = 3 * (double)timeline->sample_bytes;
    if (site->is_exact || timeline->sample_bytes <= 1)
        return 0;
    return sqrt(z * z * fmax(level.variance, 0) + hidden * hidden);
}

/* Nothing is known to be old enough until a dump lies that far back. */
static void age_site(PmHeapTimeline *timeline, PmAllocationSite *site)
{
    PmPoint *moments = moments_of(timeline);
    PmLiveSize levels[PM_MAX_MOMENTS];
    pm_allocation_site_levels(site, levels);
    g_array_set_size(site->sightings, 0);
    site->peak = 0;
    for (guint now = 0; now < timeline->moments->len; now++) {
        gint64 born_by = moments[now].time_us - pm_microseconds(timeline->min_age);
        guint lowest = now, at = now;
        while (at > 0 && moments[at].time_us > born_by && levels[lowest].bytes > 0) {
            at--;
            lowest = levels[at].bytes < levels[lowest].bytes ? at : lowest;
        }
        if (moments[at].time_us <= born_by) {
            sight(site, now, levels[lowest]);
            moments[now].value += levels[lowest].bytes;
        }
    }
}

static void drop_the_young(PmHeapTimeline *timeline)
{
    for (guint i = 0; i < timeline->moments->len; i++)
        moments_of(timeline)[i].value = 0;
    for (guint i = timeline->sites->len; i-- > 0;) {
        PmAllocationSite *site = timeline->sites->pdata[i];
        age_site(timeline, site);
        if (site->peak == 0) {
            g_hash_table_remove(timeline->by_stack, pm_stack_key_by_lines(site->stack));
            g_ptr_array_remove_index_fast(timeline->sites, i);
        }
    }
}

/* A program that tidies up on its way out has still grown for as long as it worked. */
static guint count_working_moments(const PmHeapTimeline *timeline)
{
    const PmPoint *moments = moments_of(timeline);
    guint all = timeline->moments->len, count = all - timeline->has_exit;
    while (timeline->has_exit && count > all * 3 / 4 && count > 1 &&
           moments[count - 1].value < moments[count - 2].value)
        count--;
    return count;
}

/*
 * An array that doubles when it is full is flat for up to the later half of its life, which looks
 * like the end of a warm-up. Unlike that, it grows in leaps and never in number.
 */
static double rate_of_leaps(const PmPoint *moments, const PmLiveSize *levels, guint count,
                            double noise)
{
    enum { LEAST_LEAPS = 3 };
    /* A dump can catch the old array beside the new one, which is a third too much. */
    const double least_leap = 1.25, most_fall = 0.6, last_leap_after = 0.45;
    guint leaps = 0, last = 0;
    /* Smaller arrays are seen or missed by chance. */
    while (last < count && levels[last].bytes < noise)
        last++;
    for (guint i = last + 1; i < count; i++) {
        const PmLiveSize *before = &levels[last], *now = &levels[i];
        if (now->bytes < most_fall * before->bytes)
            return NAN;
        if (now->bytes >= least_leap * before->bytes &&
            now->bytes / now->objects >= least_leap * before->bytes / before->objects) {
            leaps++;
            last = i;
        }
    }
    if (leaps < LEAST_LEAPS || count < PM_LEAST_GROWTH_POINTS)
        return NAN;
    double span = (double)(moments[count - 1].time_us - moments[0].time_us);
    return (double)(moments[last].time_us - moments[0].time_us) > last_leap_after * span
               ? (levels[count - 1].bytes - levels[0].bytes) / span * G_TIME_SPAN_HOUR
               : NAN;
}

double pm_heap_growth_rate(const PmPoint *moments, const PmLiveSize *levels, guint count,
                           gint64 sample_bytes)
{
    if (count == 0 || levels[count - 1].bytes <= levels[0].bytes)
        return NAN;
    double noise = LEAST_SAMPLES * (double)sample_bytes;
    g_autoptr(GArray) points = g_array_sized_new(FALSE, FALSE, sizeof(PmPoint), count);
    for (guint i = 0; i < count; i++)
        g_array_append_val(points, ((PmPoint){moments[i].time_us, levels[i].bytes}));
    PmGrowth growth = pm_growth_measure(points, noise);
    return growth.is_steady ? growth.per_hour : rate_of_leaps(moments, levels, count, noise);
}

static void judge(const PmHeapTimeline *timeline, PmAllocationSite *site, guint working)
{
    PmLiveSize levels[PM_MAX_MOMENTS];
    pm_allocation_site_levels(site, levels);
    site->last = levels[timeline->moments->len - 1];
    site->per_hour = pm_heap_growth_rate(moments_of(timeline), levels, working,
                                         site->is_exact ? 1 : timeline->sample_bytes);
    site->trend = !isnan(site->per_hour) ? PM_TREND_GROWING
                  : site->last.bytes > 0 ? PM_TREND_HELD
                                         : PM_TREND_TEMPORARY;
}

static double size_of(const PmAllocationSite *site)
{
    return site->trend == PM_TREND_HELD
               ? site->last.bytes
               : MAX(site->peak, site->trend == PM_TREND_TEMPORARY ? site->allocated.bytes : 0);
}

static int compare_sites(const void *left, const void *right)
{
    const PmAllocationSite *a = *(PmAllocationSite *const *)left,
                           *b = *(PmAllocationSite *const *)right;
    if (a->trend != b->trend)
        return PM_COMPARE(a->trend, b->trend);
    return size_of(a) != size_of(b) ? PM_COMPARE(size_of(b), size_of(a))
                                    : PM_COMPARE(pm_stack_id(a->stack), pm_stack_id(b->stack));
}

void pm_heap_timeline_finish(PmHeapTimeline *timeline, gint64 min_age)
{
    timeline->min_age = min_age;
    if (min_age > 0)
        drop_the_young(timeline);
    guint working = count_working_moments(timeline);
    for (guint i = 0; i < timeline->sites->len; i++)
        judge(timeline, timeline->sites->pdata[i], working);
    g_ptr_array_sort(timeline->sites, compare_sites);
}

PmCapture *pm_heap_timeline_capture(const PmHeapTimeline *timeline, guint moment, PmOrigin *origin,
                                    const char *experiments)
{
    PmCapture *capture = pm_capture_create(origin);
    capture->time_us = moments_of(timeline)[moment].time_us;
    PmHeapDump *dump = pm_capture_add_dump(capture, experiments, timeline->sample_bytes);
    for (guint i = 0; i < timeline->sites->len; i++) {
        const PmAllocationSite *site = timeline->sites->pdata[i];
        PmLiveSize levels[PM_MAX_MOMENTS];
        pm_allocation_site_levels(site, levels);
        pm_heap_dump_add(dump, site->stack, levels[moment].objects, levels[moment].bytes);
    }
    return capture;
}

const char *pm_trend_name(PmTrend trend)
{
    return (const char *[]){"growing", "held", "temporary"}[trend];
}
