#include "render/web/page.h"
#include "base/units.h"
#include "profile/allocator_frames.h"
#include "render/text/stack.h"
#include "render/trace/sections.h"
#include "render/web/picture_data.h"

enum { CHARTED_PROCESSES = 4, LISTED_PROCESSES = 10, SITES_OF_A_CLASS = 5, CHOSEN_SITES = 15 };

static json_t *levels_to_json(const PmTraceRun *run)
{
    g_autoptr(GPtrArray) traces = pm_traces_by_peak(run);
    g_autoptr(GPtrArray) charts = g_ptr_array_new_with_free_func((GDestroyNotify)pm_chart_destroy);
    for (guint i = 0; i < MIN(traces->len, CHARTED_PROCESSES); i++) {
        PmChart *chart = pm_trace_chart(run, traces->pdata[i]);
        if (chart)
            g_ptr_array_add(charts, chart);
    }
    g_autofree char *summary = pm_trace_run_summary(run, LISTED_PROCESSES);
    return pm_charts_to_json(
        &(PmChartPage){run->command, summary, NULL, (PmChart *const *)charts->pdata, charts->len});
}

static json_t *site_to_json(const PmTraceRun *run, const PmRankedSite *ranked)
{
    g_autofree char *name = pm_allocation_name(ranked->site->stack);
    g_autofree char *figures = pm_trace_site_figures(run, ranked);
    g_autoptr(GString) stack = g_string_new(NULL);
    pm_stack_write_text(stack, ranked->site->stack);
    return json_pack("[oss]", pm_page_text(name), figures, stack->str);
}

static json_t *tables_to_json(const PmTraceReport *report)
{
    g_autoptr(GArray) sections = pm_trace_sections(report);
    json_t *tables = json_array();
    guint most = report->is_chosen ? CHOSEN_SITES : SITES_OF_A_CLASS;
    for (guint i = 0; i < sections->len; i++) {
        const PmTraceSection *section = &g_array_index(sections, PmTraceSection, i);
        json_t *rows = json_array();
        for (guint j = 0; j < MIN(section->sites->len, most); j++)
            json_array_append_new(
                rows, site_to_json(report->run, &g_array_index(section->sites, PmRankedSite, j)));
        json_array_append_new(tables, json_pack("{ss so}", "title", section->title, "rows", rows));
    }
    return tables;
}

static void add_histogram(json_t *histograms, const PmTraceReport *report, PmAxis axis,
                          const char *title)
{
    g_autoptr(GArray) bars = pm_trace_histogram(report->run, &report->selection, axis);
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < bars->len; i++) {
        const PmHistogramBar *bar = &g_array_index(bars, PmHistogramBar, i);
        g_autofree char *label = pm_histogram_label(bar, axis);
        json_array_append_new(rows,
                              json_pack("[sosf]", label, json_sprintf("%.0f", bar->amount.objects),
                                        pm_bytes_text(bar->amount.bytes).text,
                                        pm_histogram_share(bars, i, report->selection.by)));
    }
    if (bars->len > 0)
        json_array_append_new(histograms, json_pack("{ss sO}", "title", title, "bars", rows));
}

void pm_trace_write_html(GString *out, const PmTraceReport *report)
{
    json_t *histograms = json_array();
    add_histogram(histograms, report, PM_AXIS_SIZE, "Sizes");
    add_histogram(histograms, report, PM_AXIS_LIFETIME, "Lifetimes");
    g_autoptr(PmProfile) profile =
        pm_trace_profile(report->run, &report->selection, report->grouping, report->pool);
    g_autoptr(json_t) data =
        json_pack("{so so so so}", "levels", levels_to_json(report->run), "tables",
                  tables_to_json(report), "histograms", histograms, "picture",
                  pm_picture_to_json(&(PmPicture){"By function", profile}, TRUE));
    pm_page_write_html(out, PM_WEB_TRACE, report->run->command, data);
}
