#include "profile/series.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 64, MOST_PARTS = 6 };

typedef struct {
    double hours[MOST_POINTS], value[MOST_POINTS];
    guint count;
} Floor;

/* A leak raises the floor, whatever comes and goes above it: keep the lowest of each stretch. */
static Floor floor_of(const PmPoint *all, guint count)
{
    Floor low = {.count = MIN(count, MOST_POINTS)};
    for (guint64 i = 0; i < low.count; i++) {
        const PmPoint *lowest = all + i * count / low.count;
        for (const PmPoint *at = lowest; at < all + (i + 1) * count / low.count; at++)
            lowest = at->value < lowest->value ? at : lowest;
        low.hours[i] = (double)(lowest->time_us - all->time_us) / G_TIME_SPAN_HOUR;
        low.value[i] = lowest->value;
    }
    return low;
}

static int compare_doubles(const void *a, const void *b)
{
    return PM_COMPARE(*(const double *)a, *(const double *)b);
}

static double median(const double *values, guint count)
{
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

/* Theil and Sen's: the median of the slopes between all pairs. */
static double robust_slope(const Floor *low)
{
    double slopes[MOST_POINTS * MOST_POINTS / 2];
    guint count = 0;
    for (guint i = 0; i < low->count; i++)
        for (guint j = i + 1; j < low->count; j++)
            if (low->hours[j] > low->hours[i])
                slopes[count++] = (low->value[j] - low->value[i]) / (low->hours[j] - low->hours[i]);
    return count > 0 ? median(slopes, count) : NAN;
}

/* Mann and Kendall's score of the points from `first` on: standard normal if there is no trend. */
static double trend_score(const Floor *low, guint first)
{
    double rises = 0, count = low->count - first;
    for (guint i = first; i < low->count; i++)
        for (guint j = i + 1; j < low->count; j++)
            rises += PM_COMPARE(low->value[j], low->value[i]);
    return rises / sqrt(count * (count - 1) * (2 * count + 5) / 18);
}

/* Whether each part lies above the one before, and the last by half of what `slope` promises. */
static gboolean keeps_rising(const Floor *low, double slope)
{
    guint parts = MIN(low->count / 2, MOST_PARTS);
    double hours = 0, value = 0;
    for (guint part = 0; part < parts; part++) {
        guint first = part * low->count / parts, count = (part + 1) * low->count / parts - first;
        double next_hours = median(low->hours + first, count);
        double next_value = median(low->value + first, count);
        double least = part == parts - 1 ? slope * (next_hours - hours) / 2 : 0;
        if (part > 0 && next_value - value <= least)
            return FALSE;
        hours = next_hours;
        value = next_value;
    }
    return TRUE;
}

/* Medians would miss a fall at the very end, as when a sawtooth begins its second tooth. */
static gboolean ends_high(const Floor *low)
{
    return low->value[low->count - 1] > median(low->value, low->count);
}

static PmGrowth judge(const Floor *low, gint64 since_us, double least_rise)
{
    const double one_in_2000 = 3.3, one_in_40 = 2;
    double slope = robust_slope(low), rise = slope * (low->hours[low->count - 1] - low->hours[0]);
    return (PmGrowth){rise > 0 && rise >= least_rise && trend_score(low, 0) > one_in_2000 &&
                          trend_score(low, low->count / 2) > one_in_40 &&
                          keeps_rising(low, slope) && ends_high(low),
                      slope, since_us};
}

/* A tooth of a saw rises too, but only to where it has been before. */
static gboolean breaks_new_ground(const Floor *before, const Floor *after)
{
    double level = median(after->value, after->count);
    for (guint i = 0; i < before->count; i++)
        if (before->value[i] >= level)
            return FALSE;
    return TRUE;
}

/* Pools and caches settle long after they have filled. That creep is small beside the filling. */
static double creep_after_warm_up(const PmPoint *first, const Floor *low)
{
    const double share = 0.05, most_bytes = 4 << 20;
    return fmin(share * (low->value[low->count - 1] - first->value), most_bytes);
}

PmGrowth pm_growth_measure(const GArray *points, double least_rise)
{
    const PmPoint *all = (const PmPoint *)points->data;
    if (points->len < PM_LEAST_GROWTH_POINTS)
        return (PmGrowth){FALSE, NAN};
    Floor low = floor_of(all, points->len);
    least_rise = fmax(least_rise, creep_after_warm_up(all, &low));
    PmGrowth whole = judge(&low, all->time_us, least_rise);
    guint half = points->len / 2;
    if (whole.is_steady || half < PM_LEAST_GROWTH_POINTS)
        return whole;
    Floor before = floor_of(all, half), after = floor_of(all + half, points->len - half);
    PmGrowth late = judge(&after, all[half].time_us, least_rise);
    return late.is_steady && breaks_new_ground(&before, &after) ? late : whole;
}
