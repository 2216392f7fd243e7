/* A quantity over time, and whether it grows steadily. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 time_us;
    double value;
} PmPoint;

/* With fewer points, nothing counts as growth. */
enum { PM_LEAST_GROWTH_POINTS = 8 };

typedef struct {
    gboolean is_steady;
    double per_hour; /* a robust slope, steady or not; NaN if there are too few points */
    gint64 since_us; /* the slope is of the points from this time on */
} PmGrowth;

/*
 * Growth is steady if it is more than noise, is never given back, has not slowed to less than half
 * by the end, and comes to `least_rise` in all. So a warm-up and a sawtooth are not, nor is a
 * creep of under a twentieth of the warm-up before it, and under 4 MiB. Growth
 * that begins late counts if the later half of the points shows it. `points`
 * holds PmPoint in time's order, at any gaps. The time taken is linear in their number.
 */
PmGrowth pm_growth_measure(const GArray *points, double least_rise);
