#include "protocol/timeline_json.h"

#include "base/error.h"
#include "protocol/checks.h"

#include <math.h>

static json_t *encode_series(const PmCpuTimeline *timeline, const PmCpuSeries *series)
{
    json_t *seconds = json_array();
    for (guint step = 0; step < timeline->steps; step++)
        json_array_append_new(seconds, json_real(series->seconds[step]));
    double cores = pm_cpu_timeline_cores(timeline, series);
    return json_pack("{ss so so}", "name", series->name, "cores",
                     isfinite(cores) ? json_real(cores) : json_null(), "cpu_seconds", seconds);
}

json_t *pm_cpu_timeline_encode(const PmCpuTimeline *timeline)
{
    json_t *captures = json_array(), *series = json_array();
    for (guint step = 0; step < timeline->steps; step++)
        json_array_append_new(captures, json_integer(timeline->captures[step]));
    for (guint i = 0; i < timeline->series->len; i++)
        json_array_append_new(series, encode_series(timeline, timeline->series->pdata[i]));
    return json_pack("{si sI sI sI sI sI so so}", "version", 1, "first_us",
                     (json_int_t)timeline->first_us, "last_us", (json_int_t)timeline->last_us,
                     "start_us", (json_int_t)timeline->start_us, "step_us",
                     (json_int_t)timeline->step_us, "span_us", (json_int_t)timeline->span_us,
                     "captures", captures, "series", series);
}

static gboolean decode_series(json_t *encoded, PmCpuTimeline *timeline, GError **error)
{
    const char *name;
    json_t *seconds;
    if (!pm_json_unpack(encoded, "series", error, "{ss so}", "name", &name, "cpu_seconds",
                        &seconds))
        return FALSE;
    PmCpuSeries *series = pm_cpu_timeline_add_series(timeline, name);
    for (guint step = 0; step < timeline->steps; step++) {
        series->total += series->seconds[step] = json_number_value(json_array_get(seconds, step));
        if (!pm_check_real("a step's CPU time", series->seconds[step], -PM_MAX_VALUE, PM_MAX_VALUE,
                           error))
            return FALSE;
    }
    return TRUE;
}

PmCpuTimeline *pm_cpu_timeline_decode(json_t *document, GError **error)
{
    json_int_t first_us, last_us, step_us;
    json_t *captures, *series;
    if (!pm_document_check_version(document, "timeline", error) ||
        !pm_json_unpack(document, "timeline", error, "{sI sI sI so so}", "first_us", &first_us,
                        "last_us", &last_us, "step_us", &step_us, "captures", &captures, "series",
                        &series) ||
        !pm_check_time("first_us", first_us, error) || !pm_check_time("last_us", last_us, error) ||
        !pm_check_whole("step_us", step_us,
                        MAX((last_us - first_us) / PM_MOST_STEPS, G_USEC_PER_SEC),
                        2 * PM_MAX_TIME_US, error) ||
        !pm_check_whole("the number of series", (json_int_t)json_array_size(series), 0,
                        PM_MOST_SERIES, error))
        return NULL;
    g_autoptr(PmCpuTimeline) timeline = pm_cpu_timeline_of_steps(first_us, last_us, step_us);
    timeline->span_us = CLAMP(pm_json_integer(document, "span_us"), 0, G_TIME_SPAN_DAY);
    for (guint step = 0; step < timeline->steps; step++)
        timeline->captures[step] =
            CLAMP(json_integer_value(json_array_get(captures, step)), 0, G_MAXINT);
    for (size_t i = 0; i < json_array_size(series); i++)
        if (!decode_series(json_array_get(series, i), timeline, error))
            return NULL;
    return g_steal_pointer(&timeline);
}
