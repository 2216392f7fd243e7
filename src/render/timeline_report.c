#include "render/timeline_report.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/timeline_json.h"
#include "render/chart.h"
#include "render/web/page.h"

#include <math.h>

enum { MOST_DRAWN = 7, COLUMNS = 64, ROWS = 8, LOWEST_BLOCK = 0x2581, EIGHTHS = 8 };

static PmQuantity cores_text(double cores)
{
    PmQuantity text = {"?"};
    if (isfinite(cores))
        g_snprintf(text.text, sizeof text.text, "%.*f",
                   cores >= 100                 ? 0
                   : cores >= 10                ? 1
                   : cores >= 0.1 || cores <= 0 ? 2
                                                : 4,
                   fmax(cores, 0));
    return text;
}

/* The cores of the series from `first` up to `end` together, in the middle of each step. */
static GArray *points_of(const PmCpuTimeline *timeline, guint first, guint end)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(PmPoint));
    for (guint step = 0; step < timeline->steps; step++) {
        PmPoint point = {timeline->start_us + step * timeline->step_us + timeline->step_us / 2};
        for (guint i = first; i < end; i++)
            point.value += ((const PmCpuSeries *)timeline->series->pdata[i])->seconds[step];
        point.value = fmax(point.value * G_USEC_PER_SEC / (double)timeline->step_us, 0);
        if (pm_cpu_timeline_is_whole(timeline, step))
            g_array_append_val(points, point);
    }
    return points;
}

static PmChart *chart_of(const PmCpuTimeline *timeline)
{
    g_autofree char *subtitle =
        g_strdup_printf("Cores of the processes that were profiled, in steps of %s.",
                        pm_duration_text(timeline->step_us * PM_MICROSECOND).text);
    PmChart *chart = pm_chart_create("CPU over time", subtitle, TRUE);
    chart->step_us = timeline->step_us;
    guint count = timeline->series->len;
    for (guint first = 0; first < MIN(count, MOST_DRAWN); first++) {
        guint end = first + 1 == MOST_DRAWN ? count : first + 1;
        g_autoptr(GArray) points = points_of(timeline, first, end);
        double cores = 0;
        for (guint i = first; i < end; i++)
            cores += pm_cpu_timeline_cores(timeline, timeline->series->pdata[i]);
        const char *name = end > first + 1
                               ? PM_OTHER_SERIES
                               : ((const PmCpuSeries *)timeline->series->pdata[first])->name;
        pm_chart_add(chart, name, points)->remark =
            g_strdup_printf("%s cores on average", cores_text(cores).text);
    }
    return chart;
}

json_t *pm_cpu_timeline_to_charts(const PmCpuTimeline *timeline, const char *source)
{
    g_autoptr(PmChart) chart = chart_of(timeline);
    return pm_charts_to_json(&(PmChartPage){source ?: "all", .charts = &chart, 1});
}

/* Each column has the mean of its points, or repeats one. Returns the highest. */
static double fill_columns(const GArray *points, double columns[COLUMNS])
{
    double highest = 0;
    for (guint column = 0; column < COLUMNS; column++) {
        guint first = column * points->len / COLUMNS,
              end = MAX((column + 1) * points->len / COLUMNS, first + 1);
        columns[column] = 0;
        for (guint i = first; i < end; i++)
            columns[column] += g_array_index(points, PmPoint, i).value / (end - first);
        highest = fmax(highest, columns[column]);
    }
    return highest;
}

/* Row 0 is the lowest of `rows`, which reach from zero to `top`. */
static void write_row(GString *out, const double columns[COLUMNS], double top, int row, int rows)
{
    for (guint column = 0; column < COLUMNS; column++) {
        long height =
            (top > 0 ? lround(columns[column] / top * rows * EIGHTHS) : 0) - (long)row * EIGHTHS;
        g_string_append_unichar(
            out, height <= 0 ? ' ' : LOWEST_BLOCK + (gunichar)MIN(height, EIGHTHS) - 1);
    }
    g_string_append_c(out, '\n');
}

static void write_text(GString *out, const PmCpuTimeline *timeline, const char *source)
{
    g_autoptr(PmChart) chart = chart_of(timeline);
    g_autoptr(GArray) all = points_of(timeline, 0, timeline->series->len);
    g_autofree char *title = g_strconcat(chart->title, source ? ": " : NULL, source, NULL);
    pm_text_append_line(out, title);
    g_string_append_printf(out, "%s\n\n",
                           all->len > 0 ? chart->subtitle : "There are too few captures to draw.");
    if (all->len == 0)
        return;
    double columns[COLUMNS], top = fill_columns(all, columns);
    for (int row = ROWS; row-- > 0;) {
        g_string_append_printf(out, "%8s │",
                               row == ROWS - 1 ? cores_text(top).text
                               : row == 0      ? "0"
                                               : "");
        write_row(out, columns, top, row, ROWS);
    }
    gint64 half_us = timeline->step_us / 2;
    g_string_append_printf(
        out, "%10s%-*s%*s\n", "", COLUMNS / 2,
        pm_time_text(g_array_index(all, PmPoint, 0).time_us - half_us, FALSE).text, COLUMNS / 2,
        pm_time_text(g_array_index(all, PmPoint, all->len - 1).time_us + half_us, FALSE).text);
    for (guint i = 0; i < chart->series->len; i++) {
        const PmSeries *series = chart->series->pdata[i];
        pm_text_append_inert(g_string_append(out, i == 0 ? "\n" : ""), series->name);
        g_string_append_printf(out, ": %s\n", series->remark);
        if (chart->series->len == 1)
            break;
        top = fill_columns(series->points, columns);
        g_string_append_printf(out, "%8s │", cores_text(top).text);
        write_row(out, columns, top, 0, 1);
    }
}

void pm_cpu_timeline_write(GString *out, PmFormat format, const PmCpuTimeline *timeline,
                           const char *source)
{
    if (format == PM_FORMAT_TEXT) {
        write_text(out, timeline, source);
        return;
    }
    g_autoptr(json_t) data = format == PM_FORMAT_JSON ? pm_cpu_timeline_encode(timeline)
                                                      : pm_cpu_timeline_to_charts(timeline, source);
    if (format == PM_FORMAT_HTML) {
        pm_page_write_html(out, PM_WEB_CHARTS, pm_json_text(data, "title"), data);
        return;
    }
    pm_json_append_line(out, data);
    g_string_append_c(out, '\n');
}
