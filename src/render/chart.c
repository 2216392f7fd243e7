#include "render/chart.h"

#include "base/text.h"
#include "base/units.h"
#include "render/web/page.h"

#include <math.h>

enum { SPARKLINE_WIDTH = 24 };

static void series_destroy(void *data)
{
    g_autofree PmSeries *series = data;
    g_free(series->name);
    g_free(series->remark);
    g_array_unref(series->points);
}

PmChart *pm_chart_create(const char *title, const char *subtitle, gboolean is_stacked)
{
    PmChart *chart = g_new(PmChart, 1);
    *chart = (PmChart){g_strdup(title), g_strdup(subtitle), is_stacked,
                       g_ptr_array_new_with_free_func(series_destroy)};
    return chart;
}

void pm_chart_destroy(PmChart *chart)
{
    g_free(chart->title);
    g_free(chart->subtitle);
    g_ptr_array_unref(chart->series);
    g_free(chart);
}

PmSeries *pm_chart_add(PmChart *chart, const char *name, GArray *points)
{
    PmSeries *series = g_new(PmSeries, 1);
    *series = (PmSeries){g_strdup(name), .points = g_array_ref(points)};
    g_ptr_array_add(chart->series, series);
    return series;
}

void pm_series_note_growth(PmSeries *series, const PmGrowth *growth)
{
    if (!growth->is_steady)
        return;
    g_free(series->remark);
    series->remark =
        g_strdup_printf("grows steadily, %s an hour", pm_bytes_text(growth->per_hour).text);
    series->is_flagged = TRUE;
}

/* The mean of each stretch; NaN before the first point and after the last. */
static double *stretch_means(const GArray *points, gint64 first_us, gint64 last_us, guint width)
{
    double *means = g_new0(double, width), step = (double)(last_us - first_us) / width;
    for (guint column = 0, next = 0; column < width; column++) {
        double sum = 0, count = 0, end = column + 1 < width ? step * (column + 1) : INFINITY;
        for (; next < points->len; next++, count++) {
            const PmPoint *point = &g_array_index(points, PmPoint, next);
            if ((double)(point->time_us - first_us) >= end)
                break;
            sum += point->value;
        }
        gboolean is_between = column > 0 && next > 0 && next < points->len;
        means[column] = count > 0 ? sum / count : is_between ? means[column - 1] : NAN;
    }
    return means;
}

void pm_sparkline_append(GString *out, const GArray *points, gint64 first_us, gint64 last_us,
                         guint width)
{
    enum { LOWEST_BLOCK = 0x2581, STEPS = 7 };
    g_autofree double *means = stretch_means(points, first_us, last_us, width);
    double low = INFINITY, high = -INFINITY;
    for (guint i = 0; i < width; i++) {
        low = fmin(low, means[i]);
        high = fmax(high, means[i]);
    }
    /* A change of less than a hundredth must not fill the whole height. */
    double range = fmax(high - low, fmax(high / 100, 1));
    for (guint i = 0; i < width; i++)
        g_string_append_unichar(out, isnan(means[i])
                                         ? ' '
                                         : LOWEST_BLOCK +
                                               (gunichar)lround(STEPS * (means[i] - low) / range));
}

static const PmPoint *first_of(const PmSeries *series)
{
    return &g_array_index(series->points, PmPoint, 0);
}

static const PmPoint *last_of(const PmSeries *series)
{
    return &g_array_index(series->points, PmPoint, series->points->len - 1);
}

void pm_chart_write_text(GString *out, const PmChart *chart)
{
    pm_text_append_line(out, chart->title);
    if (chart->subtitle)
        pm_text_append_line(g_string_append(out, "  "), chart->subtitle);
    gint64 first_us = G_MAXINT64, last_us = 0;
    for (guint i = 0; i < chart->series->len; i++) {
        const PmSeries *series = chart->series->pdata[i];
        if (series->points->len > 0) {
            first_us = MIN(first_us, first_of(series)->time_us);
            last_us = MAX(last_us, last_of(series)->time_us);
        }
    }
    for (guint i = 0; i < chart->series->len; i++) {
        const PmSeries *series = chart->series->pdata[i];
        if (series->points->len == 0)
            continue;
        g_string_append(out, "  ");
        pm_sparkline_append(out, series->points, first_us, last_us, SPARKLINE_WIDTH);
        g_string_append_printf(out, " %10s to %10s  ", pm_bytes_text(first_of(series)->value).text,
                               pm_bytes_text(last_of(series)->value).text);
        pm_text_append_inert(out, series->name);
        pm_text_append_line(g_string_append(out, series->remark ? ": " : ""), series->remark ?: "");
    }
}

static json_t *lines_to_json(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    json_t *array = json_array();
    for (char **line = lines; *line; line++)
        if (**line)
            json_array_append_new(array, pm_page_text(*line));
    return array;
}

static json_t *series_to_json(const PmSeries *series, gboolean is_bytes)
{
    json_t *times = json_array(), *values = json_array();
    for (guint i = 0; i < series->points->len; i++) {
        const PmPoint *point = &g_array_index(series->points, PmPoint, i);
        json_array_append_new(times, json_integer(point->time_us));
        json_array_append_new(values, is_bytes ? json_integer(llround(point->value))
                                               : json_real(point->value));
    }
    return json_pack("{so so sb so so}", "name", pm_page_text(series->name), "remark",
                     pm_page_text(series->remark), "flagged", series->is_flagged, "times", times,
                     "values", values);
}

static json_t *chart_to_json(const PmChart *chart)
{
    json_t *series = json_array();
    for (guint i = 0; i < chart->series->len; i++)
        json_array_append_new(series, series_to_json(chart->series->pdata[i], chart->step_us == 0));
    return json_pack("{so so sb so* so}", "title", pm_page_text(chart->title), "subtitle",
                     pm_page_text(chart->subtitle), "stacked", chart->is_stacked, "step_us",
                     chart->step_us > 0 ? json_integer(chart->step_us) : NULL, "series", series);
}

json_t *pm_charts_to_json(const PmChartPage *page)
{
    json_t *charts = json_array();
    for (guint i = 0; i < page->count; i++)
        json_array_append_new(charts, chart_to_json(page->charts[i]));
    return json_pack("{so so so so}", "title", pm_page_text(page->title), "summary",
                     lines_to_json(page->summary), "notes", lines_to_json(page->notes), "charts",
                     charts);
}

void pm_charts_write_html(GString *out, const PmChartPage *page)
{
    g_autoptr(json_t) data = pm_charts_to_json(page);
    pm_page_write_html(out, PM_WEB_CHARTS, page->title, data);
}
