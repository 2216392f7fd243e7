#include "profile/trace_selection.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

gboolean pm_trace_filter_has_bounds(const PmTraceFilter *filter)
{
    for (PmAxis axis = 0; axis < PM_AXES; axis++)
        if (filter->least[axis] != 0 || filter->most[axis] != 0)
            return TRUE;
    return FALSE;
}

gboolean pm_trace_filter_takes_stack(const PmTraceFilter *filter, const PmStack *stack)
{
    for (guint i = 0; filter->function && i < stack->depth; i++)
        if (strstr(stack->frames[i]->function, filter->function))
            return TRUE;
    return !filter->function;
}

static gboolean is_thread(const PmTraceThread *thread, const char *text)
{
    guint64 tid;
    return g_str_equal(thread->name, text) ||
           (g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &tid, NULL) &&
            (int)tid == thread->tid);
}

PmFilterVerdict pm_trace_filter_judge(const PmTraceFilter *filter, const PmTrace *trace,
                                      const PmCohort *cohort)
{
    if (filter->thread &&
        !is_thread(&g_array_index(trace->threads, PmTraceThread, cohort->thread), filter->thread))
        return PM_FILTER_OUT;
    PmFilterVerdict verdict = PM_FILTER_IN;
    for (PmAxis axis = 0; axis < PM_AXES; axis++) {
        gint64 least = filter->least[axis], most = filter->most[axis] ?: G_MAXINT64;
        if (cohort->most[axis] < least || cohort->least[axis] > most)
            return PM_FILTER_OUT;
        if (cohort->least[axis] < least || cohort->most[axis] > most)
            verdict = PM_FILTER_UNDECIDED;
    }
    return verdict;
}

char *pm_trace_filter_describe(const PmTraceFilter *filter)
{
    static const char *const words[PM_AXES][2] = {{"of at least", "of at most"},
                                                  {"that lived at least", "that lived at most"},
                                                  {"born after", "born before"}};
    g_autoptr(GString) text = g_string_new(NULL);
    for (PmAxis axis = 0; axis < PM_AXES; axis++) {
        for (int end = 0; end < 2; end++) {
            gint64 bound = (end == 0 ? filter->least : filter->most)[axis];
            if (bound != 0)
                g_string_append_printf(text, ", %s %s", words[axis][end],
                                       axis == PM_AXIS_SIZE ? pm_size_text((guint64)bound).text
                                                            : pm_duration_text(bound).text);
        }
    }
    if (filter->thread)
        g_string_append_printf(text, ", of thread %s", filter->thread);
    if (filter->function)
        g_string_append_printf(text, ", within %s", filter->function);
    return text->len > 0 ? g_strconcat("only allocations", text->str + 1, NULL) : NULL;
}

static int compare_ranked(const void *left, const void *right, void *by)
{
    const PmRankedSite *a = left, *b = right;
    int by_calls = PM_COMPARE(b->amount.objects, a->amount.objects);
    int by_bytes = PM_COMPARE(b->amount.bytes, a->amount.bytes);
    return GPOINTER_TO_INT(by) == PM_BY_CALLS ? by_calls ?: by_bytes : by_bytes ?: by_calls;
}

void pm_trace_sort_sites(GArray *ranked, PmTraceMeasure by)
{
    g_array_sort_with_data(ranked, compare_ranked, GINT_TO_POINTER(by));
}

GArray *pm_trace_rank_sites(const PmTraceRun *run, const PmTraceSelection *selection)
{
    GArray *ranked = g_array_new(FALSE, FALSE, sizeof(PmRankedSite));
    for (guint i = 0; i < run->traces->len; i++) {
        const PmTrace *trace = run->traces->pdata[i];
        for (guint j = 0; j < trace->sites->len; j++) {
            const PmTraceSite *site = trace->sites->pdata[j];
            PmRankedSite entry = {trace, site, pm_site_amount(site, selection->which)};
            if (site->is_mapping == selection->of_mappings &&
                (entry.amount.objects > 0 || entry.amount.bytes > 0))
                g_array_append_val(ranked, entry);
        }
    }
    pm_trace_sort_sites(ranked, selection->by);
    return ranked;
}

char *pm_trace_describe_amount(PmLiveSize amount, gboolean of_mappings)
{
    guint64 count = (guint64)llround(amount.objects);
    return g_strdup_printf("%s in %lu %s%s", pm_bytes_text(amount.bytes).text, count,
                           of_mappings ? "mapping" : "block", pm_plural(count));
}

static const char *caption_of(const PmTraceRun *run, const PmTraceSelection *selection,
                              PmLiveSize total, PmPool *pool)
{
    static const char *const words[] = {"allocated", "leaked",           "held until exit",
                                        "temporary", "live at the peak", "from steady growth"};
    g_autofree char *amount = pm_trace_describe_amount(total, selection->of_mappings);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %s%s", amount, words[selection->which],
                    selection->by == PM_BY_CALLS ? ", by calls" : "");
    if (run->filter)
        pm_text_append_inert(g_string_append(text, "; "), run->filter);
    return pm_pool_text(pool, text->str);
}

PmProfile *pm_trace_profile(const PmTraceRun *run, const PmTraceSelection *selection,
                            PmGrouping grouping, PmPool *pool)
{
    gboolean by_calls = selection->by == PM_BY_CALLS;
    PmProfile *profile = pm_profile_create(by_calls ? PM_TYPE_UNSTATED : PM_TYPE_HEAP);
    profile->is_allocated = !by_calls && (selection->which == PM_ALLOCATIONS_ALL ||
                                          selection->which == PM_ALLOCATIONS_TEMPORARY);
    g_autoptr(GArray) ranked = pm_trace_rank_sites(run, selection);
    PmLiveSize total = {0};
    profile->sample_bytes = 1;
    for (guint i = 0; i < ranked->len; i++) {
        const PmRankedSite *entry = &g_array_index(ranked, PmRankedSite, i);
        const PmLiveSize *amount = &entry->amount;
        const char *group = grouping == PM_GROUP_PROCESS
                                ? pm_process_group(entry->trace->program, entry->trace->pid, pool)
                                : NULL;
        PmEntry bytes = {entry->site->stack, group, 1, amount->bytes, .objects = amount->objects};
        PmEntry calls = {entry->site->stack, group, llround(amount->objects), amount->objects};
        if ((by_calls ? calls : bytes).value > 0 || !by_calls)
            pm_profile_add(profile, by_calls ? &calls : &bytes);
        pm_live_size_add(&total, *amount, 1);
        profile->sample_bytes = MAX(profile->sample_bytes, entry->trace->sample_bytes);
    }
    profile->first_us = profile->last_us = run->started_us;
    profile->caption = caption_of(run, selection, total, pool);
    return profile;
}

static PmHistogramBar bar_of(PmAxis axis, guint index)
{
    double base = axis == PM_AXIS_SIZE ? 2 : 10, first = axis == PM_AXIS_SIZE ? 1 : PM_MICROSECOND;
    double below = fmin(first * pow(base, index), 0x1p62);
    return (PmHistogramBar){index > 0 ? (gint64)(below / base) : 0, (gint64)below};
}

GArray *pm_trace_histogram(const PmTraceRun *run, const PmTraceSelection *selection, PmAxis axis)
{
    enum { BARS = 62 };
    PmHistogramBar bars[BARS + 1] = {[BARS] = {-1, -1}};
    for (guint i = 0; i < BARS; i++)
        bars[i] = bar_of(axis, i);
    g_autoptr(GArray) ranked = pm_trace_rank_sites(run, selection);
    for (guint i = 0; i < ranked->len; i++) {
        const PmRankedSite *entry = &g_array_index(ranked, PmRankedSite, i);
        for (guint j = 0; entry->trace->sample_bytes == 0 && j < entry->site->cohorts->len; j++) {
            const PmCohort *cohort = &g_array_index(entry->site->cohorts, PmCohort, j);
            PmLiveSize amount = pm_cohort_amount(cohort, entry->site, selection->which);
            guint index = 0;
            while (index + 1 < BARS && cohort->least[axis] >= bars[index].below)
                index++;
            gboolean is_apart = axis == PM_AXIS_LIFETIME && cohort->kind == PM_COHORT_UNFREED;
            pm_live_size_add(&bars[is_apart ? BARS : index].amount, amount, 1);
        }
    }
    GArray *result = g_array_new(FALSE, FALSE, sizeof(PmHistogramBar));
    for (guint i = 0; i <= BARS; i++)
        if (bars[i].amount.objects + bars[i].amount.bytes > 0)
            g_array_append_val(result, bars[i]);
    return result;
}

gboolean pm_trace_check_grouping(PmGrouping grouping, GError **error)
{
    return !grouping || grouping == PM_GROUP_PROCESS ||
           pm_fail(error, PM_ERROR_USAGE,
                   "a heap trace is grouped only by process; --thread chooses a thread");
}
