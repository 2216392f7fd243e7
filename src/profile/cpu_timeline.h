/* CPU time in equal steps of time, for each experiment or each value of a label. */
#pragma once

#include "profile/selector.h"

enum {
    PM_MOST_STEPS = 360,  /* two weeks by the hour */
    PM_MOST_SERIES = 200, /* the last has all the rest */
};
#define PM_OTHER_SERIES "[others]"

typedef struct {
    char *name;
    double *seconds; /* for each step */
    double total;
} PmCpuSeries;

typedef struct {
    gint64 first_us, last_us; /* of the captures */
    gint64 start_us, step_us;
    guint steps;       /* 0 if there is no capture */
    gint64 *captures;  /* for each step */
    GPtrArray *series; /* PmCpuSeries, the largest first */
    gint64 span_us;    /* the mean time that a capture's CPU time is of */
} PmCpuTimeline;

/* What a step's length is chosen by. */
typedef struct {
    gint64 first_us, last_us, captures;
    double mean_span; /* in seconds: the time that a capture's CPU time is of */
} PmCaptureExtent;

/* Steps are round, and long enough to have several captures of each process. */
PmCpuTimeline *pm_cpu_timeline_create(const PmCaptureExtent *extent, guint most_steps);
PmCpuTimeline *pm_cpu_timeline_of_steps(gint64 first_us, gint64 last_us, gint64 step_us);
void pm_cpu_timeline_destroy(PmCpuTimeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCpuTimeline, pm_cpu_timeline_destroy)

PmCpuSeries *pm_cpu_timeline_add_series(PmCpuTimeline *timeline, const char *name);

/* The CPU time of one group's captures in a step. Some of it was used in the step before. */
typedef struct {
    const char *name; /* equal ones are the same pointer */
    guint step;
    double seconds, earlier_seconds;
} PmCpuReading;

/* Gives a timeline all its series. */
void pm_cpu_timeline_fill(PmCpuTimeline *timeline, const GArray *readings);

PmTimeRange pm_cpu_timeline_range(const PmCpuTimeline *timeline, guint first, guint end);

/* Of all series together, in a step. */
double pm_cpu_timeline_seconds(const PmCpuTimeline *timeline, guint step);

/*
 * Whether all of a step's CPU time is known. That before the first capture is not, and that of the
 * last moments comes with captures that are yet to be taken.
 */
gboolean pm_cpu_timeline_is_whole(const PmCpuTimeline *timeline, guint step);

/* A series' mean over the time that the captures are of; NaN if that is no time. */
double pm_cpu_timeline_cores(const PmCpuTimeline *timeline, const PmCpuSeries *series);

/* What a capture adds to the CPU profile of each of its sets, as PM_USAGE_CPU of a PmUsageRow.
 * A lone capture is of no length of time, and has none. */
GArray *pm_capture_cpu_by_set(const PmCapture *capture);
