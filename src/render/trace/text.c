#include "base/text.h"
#include "base/units.h"
#include "render/text/stack.h"
#include "render/trace/sections.h"

#include <math.h>

enum { LISTED_PROCESSES = 20, LONGEST_BAR = 30 };

static void write_histogram(GString *out, const PmTraceReport *report, PmAxis axis,
                            const char *title)
{
    g_autoptr(GArray) bars = pm_trace_histogram(report->run, &report->selection, axis);
    if (bars->len > 0)
        g_string_append_printf(out, "\n%-20s %12s %10s\n", title, "calls", "bytes");
    for (guint i = 0; i < bars->len; i++) {
        const PmHistogramBar *bar = &g_array_index(bars, PmHistogramBar, i);
        g_autofree char *label = pm_histogram_label(bar, axis);
        g_string_append_printf(out, "%-20s %12.0f %10s", label, bar->amount.objects,
                               pm_bytes_text(bar->amount.bytes).text);
        int length = (int)ceil(LONGEST_BAR * pm_histogram_share(bars, i, report->selection.by));
        for (int j = 0; j < length; j++)
            g_string_append(out, j == 0 ? "  █" : "█");
        g_string_append_c(out, '\n');
    }
}

/* Each section gets its share of `top`, and what the ones before it have left. */
static void write_sections(GString *out, const PmTraceReport *report)
{
    g_autoptr(GArray) sections = pm_trace_sections(report);
    if (sections->len == 0)
        g_string_append(out, "\nNo allocation is of that kind.\n");
    guint top = report->top;
    for (guint i = 0; i < sections->len; i++) {
        const PmTraceSection *section = &g_array_index(sections, PmTraceSection, i);
        guint to_come = sections->len - i;
        guint shown = MIN(section->sites->len, top / to_come + (top % to_come != 0));
        top -= shown;
        g_string_append_printf(out, "\n== %s ==\n", section->title);
        for (guint j = 0; j < shown; j++) {
            const PmRankedSite *ranked = &g_array_index(section->sites, PmRankedSite, j);
            g_autofree char *figures = pm_trace_site_figures(report->run, ranked);
            g_string_append_printf(out, "\n%s\n", figures);
            pm_stack_write_text(out, ranked->site->stack);
        }
        if (shown < section->sites->len)
            g_string_append_printf(out, "\nand %u more (--top)\n", section->sites->len - shown);
    }
}

void pm_trace_write_text(GString *out, const PmTraceReport *report)
{
    g_autofree char *summary = pm_trace_run_summary(report->run, LISTED_PROCESSES);
    pm_text_append_line(out, report->run->command);
    g_string_append_printf(out, "%s\n", summary);
    g_autoptr(GPtrArray) traces = pm_traces_by_peak(report->run);
    g_autoptr(PmChart) chart = pm_trace_chart(report->run, traces->pdata[0]);
    if (chart)
        pm_chart_write_text(g_string_append_c(out, '\n'), chart);
    write_histogram(out, report, PM_AXIS_SIZE, "size");
    write_histogram(out, report, PM_AXIS_LIFETIME, "lifetime");
    write_sections(out, report);
}
