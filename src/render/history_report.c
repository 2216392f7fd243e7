#include "render/history_report.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/history_json.h"
#include "render/chart.h"
#include "render/web/page.h"

#include <math.h>

static const PmReading *reading_of(const PmTrack *track, guint index)
{
    return &g_array_index(track->readings, PmReading, index);
}

static PmQuantity span_since(const PmTrack *track, gint64 since_us)
{
    gint64 last_us = reading_of(track, track->readings->len - 1)->time_us;
    return pm_duration_text((last_us - since_us) * PM_MICROSECOND);
}

static char *name_of(const PmTrack *track)
{
    g_autofree char *program = g_path_get_basename(track->origin->program);
    const char *host = pm_json_text(track->origin->labels, "host");
    return g_strdup_printf("%s (%d)%s%s", program, track->origin->pid, host ? " on " : "",
                           host ? host : "");
}

static char *describe(const PmTrack *track)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%ld capture%s", track->captures, pm_plural((guint64)track->captures));
    if (track->captures > 1)
        g_string_append_printf(text, " in %s",
                               span_since(track, reading_of(track, 0)->time_us).text);
    g_string_append_printf(text, " from %s",
                           pm_time_text(reading_of(track, 0)->time_us, FALSE).text);
    if (track->captures < PM_LEAST_GROWTH_POINTS)
        g_string_append(text, ", too few to judge");
    if (track->allocator)
        g_string_append_printf(text, "; %s", track->allocator);
    const char *key, *separator = "; ";
    json_t *value;
    json_object_foreach (track->origin->labels, key, value) {
        if (g_str_equal(key, "host") || g_str_equal(key, "pid"))
            continue;
        g_string_append_printf(text, "%s%s=%s", separator, key, json_string_value(value));
        separator = ",";
    }
    return g_string_free(text, FALSE);
}

static gboolean has_bytes(const GArray *points)
{
    for (guint i = 0; i < points->len; i++)
        if (g_array_index(points, PmPoint, i).value > 0)
            return TRUE;
    return FALSE;
}

static PmChart *chart_of(const PmTrack *track)
{
    g_autofree char *title = name_of(track), *subtitle = describe(track);
    PmChart *chart = pm_chart_create(title, subtitle, FALSE);
    for (int i = 0; i < PM_WATCHED_FIGURES; i++) {
        PmHeapFigure figure = pm_watched_figures[i];
        g_autoptr(GArray) points = pm_track_points(track, figure);
        if (has_bytes(points))
            pm_series_note_growth(pm_chart_add(chart, pm_heap_figure_title(figure), points),
                                  &track->growth[figure]);
    }
    return chart;
}

static void append_finding(GString *text, const PmTrack *track, PmHeapFigure figure)
{
    g_autofree char *name = name_of(track);
    pm_text_append_inert(text, name);
    g_string_append_printf(text, " grows steadily, by %s an hour (%s, over %s).\n",
                           pm_bytes_text(track->growth[figure].per_hour).text,
                           pm_heap_figure_title(figure),
                           span_since(track, track->growth[figure].since_us).text);
}

static char *verdict_of(const PmHistory *history)
{
    enum { MOST_NAMED = 5 };
    GString *text = g_string_new(NULL);
    gint64 named = 0;
    for (guint i = 0; i < history->tracks->len; i++) {
        const PmTrack *track = history->tracks->pdata[i];
        PmHeapFigure figure = pm_track_growing_figure(track);
        if (figure < PM_HEAP_FIGURE_COUNT && named < MOST_NAMED) {
            append_finding(text, track, figure);
            named++;
        }
    }
    if (history->growing > named)
        g_string_append_printf(text, "In all, %ld of %ld processes do.\n", history->growing,
                               history->processes);
    else if (named == 0 && history->unjudged < history->processes)
        g_string_append(text, "No process shows steady growth.\n");
    if (history->unjudged > 0)
        g_string_append_printf(
            text,
            "It takes %d captures of a process to judge its growth, and %ld of %ld %s fewer.\n",
            PM_LEAST_GROWTH_POINTS, history->unjudged, history->processes,
            history->unjudged == 1 ? "has" : "have");
    return g_string_free(text, FALSE);
}

static gboolean has_managed_growth(const PmHistory *history)
{
    for (guint i = 0; i < history->tracks->len; i++) {
        PmHeapFigure figure = pm_track_growing_figure(history->tracks->pdata[i]);
        if (figure >= PM_HEAP_MANAGED && figure < PM_HEAP_FIGURE_COUNT)
            return TRUE;
    }
    return FALSE;
}

static char *notes_of(const PmHistory *history)
{
    GString *text = g_string_new(NULL);
    if (history->processes > history->tracks->len)
        g_string_append_printf(
            text, "%u of %ld processes are shown (--top): those that grow, then the largest.\n",
            history->tracks->len, history->processes);
    if (history->unjudged == history->processes)
        g_string_append(text, "For captures in quick succession, give the daemon --engine native "
                              "and a higher --max-overhead.\n");
    if (has_managed_growth(history))
        g_string_append(text, "A cache that is still filling grows too, and so does garbage until "
                              "it is collected. pmprof-heap types and why say what it is.\n");
    else if (history->growing > 0)
        g_string_append(text, "A cache that is still filling grows too. pmprof-heap types, leaks "
                              "and profile say what it is.\n");
    return g_string_free(text, FALSE);
}

static void write_text(GString *out, const PmHistory *history)
{
    g_autofree char *verdict = verdict_of(history), *notes = notes_of(history);
    g_string_append(out, verdict);
    for (guint i = 0; i < history->tracks->len; i++) {
        g_autoptr(PmChart) chart = chart_of(history->tracks->pdata[i]);
        pm_chart_write_text(g_string_append_c(out, '\n'), chart);
    }
    if (*notes)
        g_string_append_printf(out, "\n%s", notes);
}

json_t *pm_history_to_charts(const PmHistory *history, const char *title)
{
    g_autofree char *verdict = verdict_of(history), *notes = notes_of(history);
    g_autoptr(GPtrArray) charts = g_ptr_array_new_with_free_func((GDestroyNotify)pm_chart_destroy);
    for (guint i = 0; i < history->tracks->len; i++)
        g_ptr_array_add(charts, chart_of(history->tracks->pdata[i]));
    return pm_charts_to_json(
        &(PmChartPage){title, verdict, notes, (PmChart *const *)charts->pdata, charts->len});
}

char *pm_history_title(const char *source)
{
    return g_strconcat("Memory over time", source ? ": " : NULL, source, NULL);
}

void pm_history_report_write(GString *out, PmFormat format, const PmHistory *history,
                             const char *source)
{
    if (format == PM_FORMAT_JSON) {
        g_autoptr(json_t) document = pm_history_encode(history);
        pm_json_append_line(out, document);
        g_string_append_c(out, '\n');
    } else if (format == PM_FORMAT_HTML) {
        g_autofree char *title = pm_history_title(source);
        g_autoptr(json_t) data = pm_history_to_charts(history, title);
        pm_page_write_html(out, PM_WEB_CHARTS, title, data);
    } else {
        write_text(out, history);
    }
}
