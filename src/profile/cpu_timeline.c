#include "profile/cpu_timeline.h"

#include "base/text.h"

#include <math.h>

enum { LEAST_CAPTURES_A_STEP = 8, LEAST_SPANS_A_STEP = 2, HOUR = 3600, DAY = 24 * HOUR };

static void series_destroy(void *data)
{
    g_autofree PmCpuSeries *series = data;
    g_free(series->name);
    g_free(series->seconds);
}

PmCpuTimeline *pm_cpu_timeline_of_steps(gint64 first_us, gint64 last_us, gint64 step_us)
{
    PmCpuTimeline *timeline = g_new(PmCpuTimeline, 1);
    guint steps = last_us < first_us ? 0 : (guint)(last_us / step_us - first_us / step_us + 1);
    *timeline = (PmCpuTimeline){first_us,
                                last_us,
                                first_us / step_us * step_us,
                                step_us,
                                steps,
                                g_new0(gint64, steps),
                                g_ptr_array_new_with_free_func(series_destroy)};
    return timeline;
}

PmCpuTimeline *pm_cpu_timeline_create(const PmCaptureExtent *extent, guint most_steps)
{
    /* Each divides a day, so that a step can be compared with that of the day before. */
    static const gint64 round[] = {1,    2,         5,         10,        20,         30,
                                   60,   120,       300,       600,       1200,       1800,
                                   HOUR, 2L * HOUR, 3L * HOUR, 6L * HOUR, 12L * HOUR, DAY};
    if (extent->captures == 0)
        return pm_cpu_timeline_of_steps(1, 0, G_USEC_PER_SEC);
    double length = (double)(extent->last_us - extent->first_us) / G_USEC_PER_SEC;
    double least = fmax(
        length * fmax(1.0 / (most_steps - 1), LEAST_CAPTURES_A_STEP / (double)extent->captures),
        fmin(LEAST_SPANS_A_STEP * extent->mean_span, DAY));
    gsize at = 0;
    while (at + 1 < G_N_ELEMENTS(round) && (double)round[at] < least)
        at++;
    gint64 step = round[at] * MAX((gint64)ceil(least / (double)round[at]), 1);
    PmCpuTimeline *timeline =
        pm_cpu_timeline_of_steps(extent->first_us, extent->last_us, step * G_USEC_PER_SEC);
    timeline->span_us = (gint64)(fmin(extent->mean_span, DAY) * G_USEC_PER_SEC);
    return timeline;
}

void pm_cpu_timeline_destroy(PmCpuTimeline *timeline)
{
    g_free(timeline->captures);
    g_ptr_array_unref(timeline->series);
    g_free(timeline);
}

PmCpuSeries *pm_cpu_timeline_add_series(PmCpuTimeline *timeline, const char *name)
{
    PmCpuSeries *series = g_new(PmCpuSeries, 1);
    *series = (PmCpuSeries){g_strdup(name), g_new0(double, timeline->steps)};
    g_ptr_array_add(timeline->series, series);
    return series;
}

typedef struct {
    const char *name;
    double total;
    PmCpuSeries *series;
} Group;

static int compare_groups(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    return PM_COMPARE((float)b->total, (float)a->total) ?: g_strcmp0(a->name, b->name);
}

void pm_cpu_timeline_fill(PmCpuTimeline *timeline, const GArray *readings)
{
    const PmCpuReading *all = (const PmCpuReading *)readings->data;
    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < readings->len; i++) {
        Group *group = g_hash_table_lookup(groups, all[i].name);
        if (!group)
            g_hash_table_insert(groups, (void *)all[i].name,
                                group = g_memdup2(&(Group){all[i].name}, sizeof *group));
        group->total += all[i].seconds;
    }
    g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_values(groups), compare_groups);
    PmCpuSeries *series = NULL;
    for (const GList *at = ranked; at; at = at->next) {
        Group *group = at->data;
        gboolean is_last = timeline->series->len + 1 == PM_MOST_SERIES && at->next;
        if (timeline->series->len < PM_MOST_SERIES)
            series = pm_cpu_timeline_add_series(timeline, is_last ? PM_OTHER_SERIES : group->name);
        group->series = series;
    }
    /* What was used before the first step is not shown. */
    for (guint i = 0; i < readings->len; i++) {
        series = ((const Group *)g_hash_table_lookup(groups, all[i].name))->series;
        series->seconds[all[i].step] += all[i].seconds - all[i].earlier_seconds;
        if (all[i].step > 0)
            series->seconds[all[i].step - 1] += all[i].earlier_seconds;
        series->total += all[i].seconds - (all[i].step > 0 ? 0 : all[i].earlier_seconds);
    }
}

PmTimeRange pm_cpu_timeline_range(const PmCpuTimeline *timeline, guint first, guint end)
{
    return (PmTimeRange){timeline->start_us + first * timeline->step_us,
                         timeline->start_us + end * timeline->step_us};
}

double pm_cpu_timeline_seconds(const PmCpuTimeline *timeline, guint step)
{
    double seconds = 0;
    for (guint i = 0; i < timeline->series->len; i++)
        seconds += ((const PmCpuSeries *)timeline->series->pdata[i])->seconds[step];
    return seconds;
}

gboolean pm_cpu_timeline_is_whole(const PmCpuTimeline *timeline, guint step)
{
    PmTimeRange range = pm_cpu_timeline_range(timeline, step, step + 1);
    return range.since_us >= timeline->first_us &&
           range.until_us <= timeline->last_us - timeline->span_us;
}

double pm_cpu_timeline_cores(const PmCpuTimeline *timeline, const PmCpuSeries *series)
{
    double seconds =
        (double)(timeline->last_us - timeline->first_us + timeline->span_us) / G_USEC_PER_SEC;
    return seconds > 0 ? series->total / seconds : NAN;
}

GArray *pm_capture_cpu_by_set(const PmCapture *capture)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(PmUsageRow));
    if (capture->period == 0)
        return rows;
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        pm_usage_row(rows, sample->experiments)->figure[PM_USAGE_CPU] +=
            sample->state == PM_STATE_RUNNING ? pm_sample_value(capture, sample, PM_TYPE_CPU) : 0;
    }
    for (guint i = 0; i < capture->usage->len; i++) {
        const PmUsageRow *row = &g_array_index(capture->usage, PmUsageRow, i);
        pm_usage_row(rows, row->experiments)->figure[PM_USAGE_CPU] +=
            row->usage.figure[PM_USAGE_CPU] - row->usage.figure[PM_USAGE_SAMPLED];
    }
    return rows;
}
