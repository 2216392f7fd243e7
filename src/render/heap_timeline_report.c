#include "render/heap_timeline_report.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/allocator_frames.h"
#include "render/chart.h"
#include "render/text/stack.h"

#include <math.h>

enum { CHARTED_STACKS = 6 };

static const char *trend_title(const PmHeapTimeline *timeline, PmTrend trend)
{
    const char *held = timeline->has_exit    ? "Still held at exit"
                       : timeline->is_traced ? "Still held at the end"
                       : timeline->dumps > 1 ? "Still held at the last dump"
                                             : "Held";
    return (const char *[]){"Steadily growing", held, "Temporary"}[trend];
}

static void describe_sampling(GString *text, const PmHeapTimeline *timeline)
{
    if (timeline->sample_bytes == 1)
        g_string_append(text, "\nEvery allocation was seen");
    else
        g_string_append_printf(
            text, "\n%s from one sample in %s allocated; ± gives a 95%% interval",
            timeline->is_traced && timeline->min_age == 0 ? "Those are exact. Stacks are estimated"
                                                          : "Estimated",
            pm_bytes_text((double)timeline->sample_bytes).text);
    if (!timeline->is_traced && timeline->dumps > 1 && timeline->dumps <= PM_LEAST_GROWTH_POINTS)
        g_string_append(text, "; too few dumps to tell growth");
    if (timeline->note)
        g_string_append_printf(text, "\nIt %s", timeline->note);
}

static char *describe(const PmHeapTimeline *timeline)
{
    const PmPoint *moments = (const PmPoint *)timeline->moments->data;
    PmQuantity largest = pm_bytes_text(moments[pm_heap_timeline_peak(timeline)].value);
    PmQuantity span = pm_duration_text(pm_heap_timeline_span(timeline));
    GString *text = g_string_new(NULL);
    if (timeline->is_traced)
        g_string_printf(text, "It %s after %s, and had allocated %s in %.0f calls\n",
                        timeline->ending, span.text, pm_bytes_text(timeline->allocated.bytes).text,
                        timeline->allocated.objects);
    g_string_append_printf(text, "%s live%s",
                           pm_bytes_text(moments[timeline->moments->len - 1].value).text,
                           timeline->has_exit ? " at exit" : "");
    if (timeline->min_age > 0)
        g_string_append_printf(text, " and at least %s old",
                               pm_duration_text(timeline->min_age).text);
    if (timeline->is_traced && timeline->min_age == 0)
        g_string_append_printf(text, " in %.0f block%s, %s at the peak", timeline->unfreed_calls,
                               pm_plural((guint64)timeline->unfreed_calls), largest.text);
    else if (timeline->is_traced)
        g_string_append_printf(text, ", up to %s", largest.text);
    else if (timeline->dumps > 1)
        g_string_append_printf(text, ", %s in the largest of %u dumps over %s", largest.text,
                               timeline->dumps, span.text);
    describe_sampling(text, timeline);
    return g_string_free(text, FALSE);
}

/* Takes the site's bytes off `rest`, unless that is NULL. */
static void chart_site(PmChart *chart, const PmHeapTimeline *timeline, const PmAllocationSite *site,
                       GArray *rest)
{
    PmLiveSize levels[PM_MAX_MOMENTS];
    pm_allocation_site_levels(site, levels);
    g_autoptr(GArray) points = g_array_copy(timeline->moments);
    for (guint i = 0; i < points->len; i++) {
        g_array_index(points, PmPoint, i).value = levels[i].bytes;
        if (rest)
            g_array_index(rest, PmPoint, i).value =
                fmax(g_array_index(rest, PmPoint, i).value - levels[i].bytes, 0);
    }
    g_autofree char *name = pm_allocation_name(site->stack);
    pm_series_note_growth(pm_chart_add(chart, name, points),
                          &(PmGrowth){site->trend == PM_TREND_GROWING, site->per_hour});
}

static int compare_peaks(const void *left, const void *right)
{
    const PmAllocationSite *a = *(PmAllocationSite *const *)left,
                           *b = *(PmAllocationSite *const *)right;
    return PM_COMPARE(b->peak, a->peak);
}

/* The stacks that matter most, on top of each other, and the rest as one. */
static PmChart *chart_all(const PmHeapTimeline *timeline)
{
    PmChart *chart = pm_chart_create("Live bytes by allocation stack", NULL, TRUE);
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    for (guint i = 0; i < timeline->sites->len; i++)
        if (((const PmAllocationSite *)timeline->sites->pdata[i])->peak > 0)
            g_ptr_array_add(sites, timeline->sites->pdata[i]);
    g_ptr_array_sort(sites, compare_peaks);
    g_autoptr(GArray) rest = g_array_copy(timeline->moments);
    for (guint i = 0; i < MIN(sites->len, CHARTED_STACKS); i++)
        chart_site(chart, timeline, sites->pdata[i], rest);
    if (sites->len > CHARTED_STACKS) {
        guint others = sites->len - CHARTED_STACKS;
        g_autofree char *name = g_strdup_printf("%u other stack%s", others, pm_plural(others));
        pm_chart_add(chart, name, rest);
    }
    return chart;
}

static void write_bytes(GString *out, const PmHeapTimeline *timeline, const PmAllocationSite *site,
                        PmLiveSize level)
{
    double margin = pm_allocation_site_margin(timeline, site, level);
    g_string_append(out, pm_bytes_text(level.bytes).text);
    if (margin > 0)
        g_string_append_printf(out, " ± %s", pm_bytes_text(margin).text);
}

static PmLiveSize highest_level(const PmAllocationSite *site)
{
    PmLiveSize levels[PM_MAX_MOMENTS], highest = site->allocated;
    pm_allocation_site_levels(site, levels);
    for (guint i = 0; i < PM_MAX_MOMENTS; i++)
        highest = levels[i].bytes >= site->peak ? levels[i] : highest;
    /* If it came between two moments, it has the spread of all that the site allocated. */
    return (PmLiveSize){0, site->peak, highest.variance * site->peak / highest.bytes};
}

static void write_site(GString *out, const PmHeapTimeline *timeline, const PmAllocationSite *site)
{
    guint64 objects = (guint64)fmax(round(site->last.objects), 1);
    g_string_append_c(out, '\n');
    if (site->last.bytes > 0) {
        write_bytes(out, timeline, site, site->last);
        g_string_append_printf(out, " in %lu object%s", objects, pm_plural(objects));
    } else {
        g_string_append(out, site->trend == PM_TREND_GROWING ? "Freed in the end" : "All freed");
    }
    if (site->peak > site->last.bytes + 0.5) {
        write_bytes(g_string_append(out, ", "), timeline, site, highest_level(site));
        g_string_append(out, timeline->is_traced ? " at its highest" : " in its largest dump");
    }
    if (site->allocated.bytes > site->peak + 0.5 && timeline->min_age == 0) {
        write_bytes(g_string_append(out, ", "), timeline, site, site->allocated);
        g_string_append(out, " allocated in all");
    }
    if (site->trend == PM_TREND_GROWING)
        g_string_append_printf(out, "; %s more an hour", pm_bytes_text(site->per_hour).text);
    g_string_append_c(out, '\n');
    pm_stack_write_text(out, site->stack);
}

/* The sites of one trend are next to each other. */
typedef struct {
    const PmAllocationSite *const *sites;
    guint count;
} Group;

static Group group_of(const PmHeapTimeline *timeline, PmTrend trend)
{
    Group group = {0};
    for (guint i = 0; i < timeline->sites->len; i++)
        if (((const PmAllocationSite *)timeline->sites->pdata[i])->trend == trend &&
            group.count++ == 0)
            group.sites = (const PmAllocationSite *const *)timeline->sites->pdata + i;
    return group;
}

static char *title_of(const PmHeapTimeline *timeline)
{
    return timeline->pid > 0 ? g_strdup_printf("%s (%d)", timeline->program, timeline->pid)
                             : g_strdup(timeline->program);
}

/* Each trend gets its share of `top`, and what the ones before it have left. */
static void write_groups(GString *out, const PmHeapTimeline *timeline, guint top)
{
    Group groups[PM_TREND_COUNT];
    guint to_come = 0;
    for (PmTrend trend = 0; trend < PM_TREND_COUNT; trend++) {
        groups[trend] = group_of(timeline, trend);
        to_come += groups[trend].count > 0;
    }
    for (PmTrend trend = 0; trend < PM_TREND_COUNT; trend++) {
        Group group = groups[trend];
        if (group.count == 0)
            continue;
        guint shown = MIN(group.count, top / to_come + (top % to_come != 0));
        top -= shown;
        to_come--;
        g_string_append_printf(out, "\n== %s: %u stack%s ==\n", trend_title(timeline, trend),
                               group.count, pm_plural(group.count));
        for (guint i = 0; i < shown; i++)
            write_site(out, timeline, group.sites[i]);
        if (shown < group.count)
            g_string_append_printf(out, "\nand %u more (--top)\n", group.count - shown);
    }
}

static void write_text(GString *out, const PmHeapTimeline *timeline, guint top)
{
    g_autofree char *title = title_of(timeline);
    g_autofree char *summary = describe(timeline);
    pm_text_append_inert(out, title);
    g_string_append_printf(out, "\n%s\n", summary);
    g_autoptr(PmChart) chart = chart_all(timeline);
    if (timeline->dumps > 1 && chart->series->len > 0)
        pm_chart_write_text(g_string_append_c(out, '\n'), chart);
    write_groups(out, timeline, top);
}

void pm_heap_timelines_write_text(GString *out, const GPtrArray *timelines, guint top)
{
    enum { TOP_OF_OTHERS = 6 };
    for (guint i = 0; i < timelines->len; i++)
        write_text(g_string_append(out, i > 0 ? "\n\n==== Another process: " : ""),
                   timelines->pdata[i],
                   i > 0 ? MIN(top, MAX(top / timelines->len, TOP_OF_OTHERS)) : top);
}

void pm_heap_timelines_write_html(GString *out, const GPtrArray *timelines)
{
    const PmHeapTimeline *timeline = timelines->pdata[0];
    g_autoptr(GPtrArray) charts = g_ptr_array_new_with_free_func((GDestroyNotify)pm_chart_destroy);
    g_ptr_array_add(charts, chart_all(timeline));
    for (PmTrend trend = 0; trend < PM_TREND_COUNT; trend++) {
        Group group = group_of(timeline, trend);
        guint shown = MIN(group.count, CHARTED_STACKS);
        if (shown == 0)
            continue;
        g_autofree char *subtitle =
            g_strdup_printf("%u of %u stack%s", shown, group.count, pm_plural(group.count));
        PmChart *chart = pm_chart_create(trend_title(timeline, trend), subtitle, FALSE);
        g_ptr_array_add(charts, chart);
        for (guint i = 0; i < shown; i++)
            chart_site(chart, timeline, group.sites[i], NULL);
    }
    for (guint i = 1; i < timelines->len; i++) {
        PmChart *chart = chart_all(timelines->pdata[i]);
        g_autofree char *figures = describe(timelines->pdata[i]);
        g_free(chart->title);
        chart->title = title_of(timelines->pdata[i]);
        chart->subtitle =
            g_strjoinv(". ", (char *[]){"Another process", g_strdelimit(figures, "\n", ' '), NULL});
        g_ptr_array_add(charts, chart);
    }
    g_autofree char *title = title_of(timeline);
    g_autofree char *summary = describe(timeline);
    pm_charts_write_html(
        out, &(PmChartPage){title, summary,
                            "Text and JSON have the whole stacks, and SVG a flame graph.",
                            (PmChart *const *)charts->pdata, charts->len});
}
