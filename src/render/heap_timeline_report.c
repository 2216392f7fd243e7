#include "render/heap_timeline_report.h"

#include "base/text.h"
#include "base/units.h"
#include "render/chart.h"
#include "render/text/stack.h"

#include <math.h>
#include <string.h>

enum { CHARTED_STACKS = 6, NAMED_FRAMES = 3 };

static const char *trend_title(const PmHeapTimeline *timeline, PmTrend trend)
{
    const char *held = timeline->has_exit    ? "Still held at exit"
                       : timeline->dumps > 1 ? "Still held at the last dump"
                                             : "Held";
    return (const char *[]){"Steadily growing", held, "Temporary"}[trend];
}

static char *describe(const PmHeapTimeline *timeline)
{
    const PmPoint *moments = (const PmPoint *)timeline->moments->data;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s live%s",
                    pm_bytes_text(moments[timeline->moments->len - 1].value).text,
                    timeline->has_exit ? " at exit" : "");
    if (timeline->min_age > 0)
        g_string_append_printf(text, " and at least %s old",
                               pm_duration_text(timeline->min_age).text);
    if (timeline->dumps > 1)
        g_string_append_printf(text, ", %s at the peak, from %u dumps over %s",
                               pm_bytes_text(moments[pm_heap_timeline_peak(timeline)].value).text,
                               timeline->dumps,
                               pm_duration_text(pm_heap_timeline_span(timeline)).text);
    if (timeline->sample_bytes == 1)
        g_string_append(text, "\nEvery allocation was seen");
    else
        g_string_append_printf(text, "\nEstimated from one sample in %s allocated",
                               pm_bytes_text((double)timeline->sample_bytes).text);
    if (timeline->dumps > 1 && timeline->dumps <= PM_LEAST_GROWTH_POINTS)
        g_string_append(text, "; too few dumps to tell growth");
    return g_string_free(text, FALSE);
}

/* The standard libraries' containers and wrappers say how it was allocated, and not what for. */
static gboolean is_plumbing(const PmFrame *frame)
{
    static const char *const prefixes[] = {
        "std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::"};
    const char *name = frame->function + (*frame->function == '<');
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return TRUE;
    return strstr(name, " as alloc::") || strstr(name, " as core::alloc::");
}

static char *name_of(const PmStack *stack)
{
    guint first = 0;
    while (first + 1 < stack->depth && is_plumbing(stack->frames[first]))
        first++;
    GString *name = g_string_new(stack->depth > 0 ? NULL : PM_INCOMPLETE);
    for (guint i = first; i < MIN(stack->depth, first + NAMED_FRAMES); i++) {
        const PmFrame *frame = stack->frames[i];
        g_string_append_printf(name, "%s%s", i > first ? " < " : "", frame->function);
        if (i == first && frame->line > 0)
            g_string_append_printf(name, ":%d", frame->line);
        if (g_str_equal(frame->function, "main"))
            break;
    }
    return g_string_free(name, FALSE);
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
    g_autofree char *name = name_of(site->stack);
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

static void write_site(GString *out, const PmHeapTimeline *timeline, const PmAllocationSite *site)
{
    guint64 objects = (guint64)fmax(round(site->last.objects), 1);
    g_string_append_c(out, '\n');
    if (site->last.bytes > 0)
        g_string_append_printf(out, "%s in %lu object%s", pm_bytes_text(site->last.bytes).text,
                               objects, pm_plural(objects));
    else
        g_string_append(out, site->trend == PM_TREND_GROWING ? "Freed in the end" : "All freed");
    if (site->peak > site->last.bytes)
        g_string_append_printf(out, ", %s at its peak", pm_bytes_text(site->peak).text);
    if (site->allocated > site->peak && timeline->min_age == 0)
        g_string_append_printf(out, ", %s allocated in all", pm_bytes_text(site->allocated).text);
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

void pm_heap_timeline_write_text(GString *out, const PmHeapTimeline *timeline, guint top)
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

void pm_heap_timeline_write_html(GString *out, const PmHeapTimeline *timeline)
{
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
    g_autofree char *title = title_of(timeline);
    g_autofree char *summary = describe(timeline);
    pm_charts_write_html(
        out, &(PmChartPage){title, summary,
                            "Text and JSON have the whole stacks, and SVG a flame graph.",
                            (PmChart *const *)charts->pdata, charts->len});
}
