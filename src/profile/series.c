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
static Floor floor_of(const GArray *points)
{
    const PmPoint *all = (const PmPoint *)points->data;
    Floor low = {.count = MIN(points->len, MOST_POINTS)};
    for (guint64 i = 0; i < low.count; i++) {
        const PmPoint *lowest = all + i * points->len / low.count;
        for (const PmPoint *at = lowest; at < all + (i + 1) * points->len / low.count; at++)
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

PmGrowth pm_growth_measure(const GArray *points, double least_rise)
{
    const double one_in_2000 = 3.3, one_in_40 = 2;
    if (points->len < PM_LEAST_GROWTH_POINTS)
        return (PmGrowth){FALSE, NAN};
    Floor low = floor_of(points);
    double slope = robust_slope(&low), rise = slope * (low.hours[low.count - 1] - low.hours[0]);
    return (PmGrowth){rise > 0 && rise >= least_rise && trend_score(&low, 0) > one_in_2000 &&
                          trend_score(&low, low.count / 2) > one_in_40 &&
                          keeps_rising(&low, slope) && ends_high(&low),
                      slope};
}
