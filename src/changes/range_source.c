#include "changes/range_source.h"

#include "base/cancel.h"
#include "base/error.h"
#include "profile/functions.h"

#include <string.h>

enum { ENOUGH_CAPTURES = 2000 };

PmProfile *pm_range_source_step(const PmRangeSource *source, const PmCpuTimeline *timeline,
                                guint step, PmPool *pool, GError **error)
{
    PmQuery query = {PM_TYPE_CPU, .range = pm_cpu_timeline_range(timeline, step, step + 1),
                     .ignores_lines = TRUE};
    if (pm_is_cancelled()) {
        pm_fail(error, PM_ERROR_UNAVAILABLE, "the query was cancelled");
        return NULL;
    }
    PmProfile *profile = NULL;
    /* Its captures may all be at its end. */
    for (gint64 parts = MAX(timeline->captures[step] / ENOUGH_CAPTURES, 1),
                length = timeline->step_us / parts;
         ; length = timeline->step_us) {
        query.range.until_us = query.range.since_us + MAX(length, 1);
        profile = source->fetch(source->data, &query, pool, error);
        if (!profile || profile->captures >= ENOUGH_CAPTURES / 4 || length == timeline->step_us)
            break;
        pm_profile_destroy(profile);
    }
    if (profile)
        source->name(source->data, &profile, 1, pool);
    return profile;
}

/* Adds a step to each function that has `part` in its name. */
static void add_matches(const PmProfile *profile, const char *part, guint step, double seconds,
                        PmCpuTimeline *matches, GHashTable *by_name)
{
    g_autoptr(GPtrArray) functions = pm_profile_functions(profile);
    for (guint i = 0; i < functions->len; i++) {
        const PmFunctionShare *function = functions->pdata[i];
        PmCpuSeries *series = g_hash_table_lookup(by_name, function->name);
        if (!series &&
            (g_str_equal(function->name, part) ||
             (matches->series->len < PM_MOST_SERIES && strcasestr(function->name, part)))) {
            series = pm_cpu_timeline_add_series(matches, function->name);
            g_hash_table_insert(by_name, series->name, series);
        }
        if (series)
            series->total += series->seconds[step] = function->total * seconds;
    }
}

gboolean pm_range_source_follow(const PmRangeSource *source, PmCpuTimeline *timeline,
                                const char *function, GError **error)
{
    g_autoptr(PmCpuTimeline) matches =
        pm_cpu_timeline_of_steps(timeline->first_us, timeline->last_us, timeline->step_us);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint step = 0; step < timeline->steps; step++) {
        if (timeline->captures[step] == 0)
            continue;
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(PmProfile) profile = pm_range_source_step(source, timeline, step, pool, error);
        if (!profile)
            return FALSE;
        add_matches(profile, function, step, pm_cpu_timeline_seconds(timeline, step), matches,
                    by_name);
    }
    GPtrArray *all = matches->series;
    if (all->len == 0)
        return pm_fail(error, PM_ERROR_NOT_FOUND, "no function's name holds '%s'", function);
    PmCpuSeries *found = g_hash_table_lookup(by_name, function);
    if (!found && all->len > 1)
        return pm_fail(error, PM_ERROR_USAGE,
                       "several functions' names hold '%s'; give one, such as %s or %s", function,
                       ((const PmCpuSeries *)all->pdata[0])->name,
                       ((const PmCpuSeries *)all->pdata[1])->name);
    guint index = 0;
    g_ptr_array_find(all, found, &index);
    g_ptr_array_set_size(timeline->series, 0);
    g_ptr_array_add(timeline->series, g_ptr_array_steal_index(all, index));
    return TRUE;
}
