#include "render/trace/sections.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/allocator_frames.h"

#include <math.h>

enum { CHARTED_SITES = 6 };

static void section_deinit(void *data)
{
    PmTraceSection *section = data;
    g_free(section->title);
    g_array_unref(section->sites);
}

/* Takes `sites`. */
static void add_section(GArray *sections, const char *name, GArray *sites, gboolean of_mappings)
{
    PmLiveSize total = {0};
    for (guint i = 0; i < sites->len; i++)
        pm_live_size_add(&total, g_array_index(sites, PmRankedSite, i).amount, 1);
    g_autofree char *amount = pm_trace_describe_amount(total, of_mappings);
    PmTraceSection section = {
        g_strdup_printf("%s: %s, from %u stack%s", name, amount, sites->len, pm_plural(sites->len)),
        sites};
    if (sites->len > 0)
        g_array_append_val(sections, section);
    else
        section_deinit(&section);
}

static gboolean is_cut_short(const PmTraceRun *run)
{
    for (guint i = 0; i < run->traces->len; i++)
        if (pm_trace_is_cut_short(run->traces->pdata[i]))
            return TRUE;
    return FALSE;
}

/* A class is ranked by what its sites kept to the end, or if nothing, by all that they allocated.
 */
static GArray *sites_of_class(const PmTraceReport *report, PmSiteClass class)
{
    PmTraceSelection all = report->selection;
    all.which = PM_ALLOCATIONS_ALL;
    GArray *sites = pm_trace_rank_sites(report->run, &all);
    PmRankedSite *ranked = (PmRankedSite *)sites->data;
    guint count = 0;
    for (guint i = 0; i < sites->len; i++) {
        PmRankedSite entry = ranked[i];
        if (class != PM_CLASS_TEMPORARY)
            entry.amount = pm_site_amount(entry.site, PM_ALLOCATIONS_LEAKED);
        if (class == PM_CLASS_HELD || class == PM_CLASS_BOUNDED)
            pm_live_size_add(&entry.amount, pm_site_amount(entry.site, PM_ALLOCATIONS_HELD), 1);
        if (entry.site->class == class && entry.amount.objects + entry.amount.bytes > 0)
            ranked[count++] = entry;
    }
    pm_trace_sort_sites(g_array_set_size(sites, count), all.by);
    return sites;
}

GArray *pm_trace_sections(const PmTraceReport *report)
{
    const char *leaked = is_cut_short(report->run) ? "Not freed by the end" : "Leaked";
    const char *const chosen[] = {"Allocated",        leaked,
                                  "Held until exit",  "Temporary",
                                  "Live at the peak", "Steadily growing"};
    const char *const classes[] = {leaked, "Held until exit", "Bounded", "Temporary"};
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(PmTraceSection));
    g_array_set_clear_func(sections, section_deinit);
    PmTraceSelection selection = report->selection;
    selection.which = report->is_chosen ? selection.which : PM_ALLOCATIONS_GROWING;
    add_section(sections, chosen[selection.which], pm_trace_rank_sites(report->run, &selection),
                selection.of_mappings);
    for (PmSiteClass class = 0; !report->is_chosen && class < PM_CLASS_COUNT; class ++)
        add_section(sections, classes[class], sites_of_class(report, class), selection.of_mappings);
    if (!report->is_chosen && !selection.of_mappings)
        add_section(sections, "Anonymous mappings at their peak",
                    pm_trace_rank_sites(
                        report->run, &(PmTraceSelection){PM_ALLOCATIONS_PEAK, selection.by, TRUE}),
                    TRUE);
    return sections;
}

char *pm_trace_site_figures(const PmTraceRun *run, const PmRankedSite *ranked)
{
    const PmTraceSite *site = ranked->site;
    const char *const words[] = {
        [PM_ALLOCATIONS_LEAKED] =
            site->class == PM_CLASS_BOUNDED || pm_trace_is_cut_short(ranked->trace) ? "not freed"
                                                                                    : "leaked",
        "held until exit",
        "temporary"};
    GString *text = g_string_new(ranked->trace->sample_bytes > 1 ? "about " : "");
    const char *separator = "";
    for (PmAllocations which = PM_ALLOCATIONS_LEAKED; which <= PM_ALLOCATIONS_TEMPORARY; which++) {
        PmLiveSize amount = pm_site_amount(site, which);
        g_autofree char *figures = pm_trace_describe_amount(amount, site->is_mapping);
        if (amount.objects + amount.bytes > 0) {
            g_string_append_printf(text, "%s%s %s", separator, figures, words[which]);
            separator = ", ";
        }
    }
    double at_peak = pm_site_amount(site, PM_ALLOCATIONS_PEAK).bytes;
    if (at_peak > 0)
        g_string_append_printf(text, "; %s at the peak", pm_bytes_text(at_peak).text);
    if (!isnan(site->per_hour) && !run->filter)
        g_string_append_printf(text, "; %s more an hour", pm_bytes_text(site->per_hour).text);
    if (run->traces->len > 1)
        g_string_append_printf(text, "; process %d", ranked->trace->pid);
    return g_string_free(text, FALSE);
}

static char *summarize(const PmTrace *trace, gboolean has_all_sites)
{
    g_autofree char *ending = pm_trace_describe_ending(trace);
    g_autofree char *program = g_path_get_basename(trace->program);
    g_autofree char *name = pm_text_inert(program);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s (%d) %s after %s: %s%.0f call%s for %s", name, trace->pid, ending,
                    pm_duration_text(MAX(trace->ended - trace->began, 0)).text,
                    trace->peak_bytes < 0 ? "about " : "", trace->allocated.objects,
                    pm_plural((guint64)trace->allocated.objects),
                    pm_bytes_text(trace->allocated.bytes).text);
    if (trace->peak_bytes >= 0)
        g_string_append_printf(text, ", a peak of %s", pm_bytes_text(trace->peak_bytes).text);
    PmLiveSize leaked = pm_trace_amount(trace, PM_ALLOCATIONS_LEAKED, FALSE);
    g_autofree char *amount = pm_trace_describe_amount(leaked, FALSE);
    if (has_all_sites && leaked.objects == 0)
        g_string_append(text, ", no leak");
    else if (has_all_sites)
        g_string_append_printf(text, ", %s %s", amount,
                               pm_trace_is_cut_short(trace) ? "live at the end" : "leaked");
    if (trace->note)
        pm_text_append_inert(g_string_append(text, "\nIt "), trace->note);
    return g_string_free(text, FALSE);
}

char *pm_trace_summary(const PmTrace *trace)
{
    return summarize(trace, TRUE);
}

static int compare_peaks(const void *a, const void *b)
{
    return PM_COMPARE((*(PmTrace *const *)b)->peak_bytes, (*(PmTrace *const *)a)->peak_bytes);
}

GPtrArray *pm_traces_by_peak(const PmTraceRun *run)
{
    GPtrArray *traces = g_ptr_array_sized_new(run->traces->len);
    g_ptr_array_extend(traces, run->traces, NULL, NULL);
    g_ptr_array_sort(traces, compare_peaks);
    return traces;
}

char *pm_trace_run_summary(const PmTraceRun *run, guint most)
{
    g_autoptr(GPtrArray) traces = pm_traces_by_peak(run);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(traces->len, most); i++) {
        g_autofree char *line = summarize(traces->pdata[i], !run->filter);
        g_string_append_printf(text, "%s%s", i > 0 ? "\n" : "", line);
    }
    if (traces->len > most)
        g_string_append_printf(text, "\nand %u more processes, with lower peaks",
                               traces->len - most);
    if (run->filter)
        pm_text_append_inert(g_string_append(text, "\nThe stacks and histograms have "),
                             run->filter);
    return g_string_free(text, FALSE);
}

/* With a point at the exact peak, unless a filter has taken a part of that away. */
static GArray *points_of(const PmTraceRun *run, const PmTrace *trace, const PmTraceSite *site)
{
    GArray *points = g_array_copy(trace->moments);
    PmLiveSize levels[PM_MAX_MOMENTS];
    if (site)
        pm_trace_site_levels(trace, site, levels);
    PmPoint peak = {run->started_us + trace->peak_time[0] / PM_MICROSECOND,
                    site ? pm_site_amount(site, PM_ALLOCATIONS_PEAK).bytes : trace->peak_bytes};
    guint before = 0;
    gboolean is_taken = FALSE;
    for (guint i = 0; i < points->len; i++) {
        PmPoint *point = &g_array_index(points, PmPoint, i);
        *point = (PmPoint){run->started_us + point->time_us, site ? levels[i].bytes : point->value};
        before += point->time_us < peak.time_us;
        is_taken |= point->time_us == peak.time_us;
    }
    if (!run->filter && !is_taken && trace->peak_bytes > 0)
        g_array_insert_val(points, before, peak);
    return points;
}

static double charted_height(const PmTraceSite *site)
{
    double height = pm_site_amount(site, PM_ALLOCATIONS_PEAK).bytes;
    for (guint i = 0; i < site->changes->len; i++)
        height = fmax(height, g_array_index(site->changes, PmLevelChange, i).level.bytes);
    return height;
}

static int compare_heights(const void *a, const void *b)
{
    return PM_COMPARE(charted_height(*(PmTraceSite *const *)b),
                      charted_height(*(PmTraceSite *const *)a));
}

PmChart *pm_trace_chart(const PmTraceRun *run, const PmTrace *trace)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    guint others = 0;
    for (guint i = 0; i < trace->sites->len; i++) {
        PmTraceSite *site = trace->sites->pdata[i];
        others += !site->is_mapping;
        if (!site->is_mapping &&
            (site->changes->len > 0 ||
             (site->highest >= trace->peak_bytes / 16 && charted_height(site) > 0)))
            g_ptr_array_add(sites, site);
    }
    if (sites->len == 0 || trace->moments->len < 2)
        return NULL;
    g_ptr_array_sort(sites, compare_heights);
    g_autofree char *program = g_path_get_basename(trace->program);
    g_autofree char *title =
        g_strdup_printf("Live bytes of %s (%d), by allocation stack", program, trace->pid);
    PmChart *chart = pm_chart_create(title, NULL, TRUE);
    g_autoptr(GArray) rest = points_of(run, trace, NULL);
    for (guint i = 0; i < MIN(sites->len, CHARTED_SITES); i++, others--) {
        const PmTraceSite *site = sites->pdata[i];
        g_autoptr(GArray) points = points_of(run, trace, site);
        for (guint j = 0; j < points->len; j++) {
            double *value = &g_array_index(rest, PmPoint, j).value;
            *value = fmax(*value - g_array_index(points, PmPoint, j).value, 0);
        }
        g_autofree char *name = pm_allocation_name(site->stack);
        pm_series_note_growth(pm_chart_add(chart, name, points),
                              &(PmGrowth){!isnan(site->per_hour), site->per_hour});
    }
    g_autofree char *name = g_strdup_printf("%u other stack%s", others, pm_plural(others));
    if (others > 0)
        pm_chart_add(chart, name, rest);
    return chart;
}

char *pm_histogram_label(const PmHistogramBar *bar, PmAxis axis)
{
    if (bar->below < 0)
        return g_strdup("never freed");
    if (axis == PM_AXIS_SIZE)
        return g_strdup_printf("%s to %s", pm_size_text((guint64)bar->from).text,
                               pm_size_text((guint64)bar->below).text);
    return bar->from > 0 ? g_strdup_printf("%s to %s", pm_duration_text(bar->from).text,
                                           pm_duration_text(bar->below).text)
                         : g_strconcat("under ", pm_duration_text(bar->below).text, NULL);
}

double pm_histogram_share(const GArray *bars, guint index, PmTraceMeasure by)
{
    double longest = 1, own = 0;
    for (guint i = 0; i < bars->len; i++) {
        const PmLiveSize *amount = &g_array_index(bars, PmHistogramBar, i).amount;
        double length = by == PM_BY_CALLS ? amount->objects : amount->bytes;
        longest = fmax(longest, length);
        own = i == index ? length : own;
    }
    return own / longest;
}
