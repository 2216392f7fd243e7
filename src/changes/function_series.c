#include "changes/function_series.h"

#include "base/index.h"
#include "base/text.h"
#include "profile/functions.h"

#include <math.h>

enum { MOST_FUNCTIONS = 2000 };
#define LEAST_SHARE 1e-4
#define LEAST_BUILD_SHARE 0.01

typedef struct {
    guint32 function;
    float share;
} Share;

typedef struct {
    PmTimeRange range;
    gint64 captures; /* as the timeline had them */
    double samples, cost;
    GArray *shares;
    GPtrArray *builds;
} Step;

struct PmFunctionSeries {
    PmPool *texts;
    GHashTable *numbers; /* of the functions, by their names */
    GPtrArray *names;
    GPtrArray *steps; /* NULL for one without captures */
};

static void step_destroy(void *data)
{
    g_autofree Step *step = data;
    if (!step)
        return;
    g_array_unref(step->shares);
    g_ptr_array_unref(step->builds);
}

PmFunctionSeries *pm_function_series_create(void)
{
    PmFunctionSeries series = {pm_pool_create(), g_hash_table_new(NULL, NULL), g_ptr_array_new(),
                               g_ptr_array_new_with_free_func(step_destroy)};
    return g_memdup2(&series, sizeof series);
}

void pm_function_series_destroy(PmFunctionSeries *series)
{
    g_ptr_array_unref(series->steps);
    g_ptr_array_unref(series->names);
    g_hash_table_unref(series->numbers);
    pm_pool_destroy(series->texts);
    g_free(series);
}

gsize pm_function_series_bytes(const PmFunctionSeries *series)
{
    gsize bytes = pm_pool_bytes(series->texts);
    for (guint i = 0; i < series->steps->len; i++)
        bytes += series->steps->pdata[i]
                     ? ((const Step *)series->steps->pdata[i])->shares->len * sizeof(Share)
                     : 0;
    return bytes;
}

static GArray *list_shares(PmFunctionSeries *series, const PmProfile *profile)
{
    g_autoptr(GPtrArray) functions = pm_profile_functions(profile);
    pm_functions_sort_by_total(functions);
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(Share));
    for (guint i = 0; i < MIN(functions->len, MOST_FUNCTIONS); i++) {
        const PmFunctionShare *function = functions->pdata[i];
        if (!(function->total >= LEAST_SHARE))
            break;
        const char *name = pm_pool_text(series->texts, function->name);
        Share share = {.share = (float)function->total};
        if (pm_index_assign(series->numbers, name, &share.function))
            g_ptr_array_add(series->names, (void *)name);
        g_array_append_val(shares, share);
    }
    return shares;
}

typedef struct {
    double value;
    const PmEntry *last_seen_in;
} Build;

static GPtrArray *list_builds(PmFunctionSeries *series, const PmProfile *profile)
{
    GPtrArray *notable = g_ptr_array_new();
    g_autoptr(GHashTable) builds = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const double least = LEAST_BUILD_SHARE * profile->value;
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        for (guint depth = 0; depth < entry->stack->depth; depth++) {
            const char *id = entry->stack->frames[depth]->build_id;
            if (!id || (depth > 0 && id == entry->stack->frames[depth - 1]->build_id))
                continue;
            Build *build = g_hash_table_lookup(builds, id);
            if (!build)
                g_hash_table_insert(builds, (void *)id, build = g_new0(Build, 1));
            if (build->last_seen_in == entry)
                continue;
            if (build->value < least && build->value + entry->value >= least)
                g_ptr_array_add(notable, (void *)pm_pool_text(series->texts, id));
            *build = (Build){build->value + entry->value, entry};
        }
    }
    return notable;
}

static Step *read_step(PmFunctionSeries *series, const PmRangeSource *source,
                       const PmCpuTimeline *timeline, guint index, GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = pm_range_source_step(source, timeline, index, pool, error);
    if (!profile)
        return NULL;
    const double *figure = profile->usage.figure;
    Step step = {pm_cpu_timeline_range(timeline, index, index + 1),
                 timeline->captures[index],
                 (double)profile->samples,
                 figure[PM_USAGE_REQUESTS] > 0
                     ? figure[PM_USAGE_REQUEST_CPU] / figure[PM_USAGE_REQUESTS]
                     : NAN,
                 list_shares(series, profile),
                 list_builds(series, profile)};
    return g_memdup2(&step, sizeof step);
}

gboolean pm_function_series_update(PmFunctionSeries *series, const PmRangeSource *source,
                                   const PmCpuTimeline *timeline, GError **error)
{
    g_autoptr(GPtrArray) before = series->steps;
    series->steps = g_ptr_array_new_with_free_func(step_destroy);
    g_ptr_array_set_size(series->steps, (int)timeline->steps);
    for (guint i = 0; i < before->len; i++) {
        const Step *step = before->pdata[i];
        gint64 index = step ? (step->range.since_us - timeline->start_us) / timeline->step_us : -1;
        if (index >= 0 && index < timeline->steps &&
            step->range.until_us - step->range.since_us == timeline->step_us &&
            step->captures == timeline->captures[index])
            series->steps->pdata[index] = g_steal_pointer(&before->pdata[i]);
    }
    for (guint i = 0; i < timeline->steps; i++)
        if (timeline->captures[i] > 0 && !series->steps->pdata[i] &&
            !(series->steps->pdata[i] = read_step(series, source, timeline, i, error)))
            return FALSE;
    return TRUE;
}

GHashTable *pm_function_series_table(const PmFunctionSeries *series, double **samples)
{
    guint count = series->steps->len;
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autofree double **rows = g_new0(double *, series->names->len);
    double *costs = g_new0(double, count);
    *samples = g_new0(double, count);
    for (guint i = 0; i < count; i++) {
        const Step *step = series->steps->pdata[i];
        (*samples)[i] = step ? step->samples : 0;
        costs[i] = step ? step->cost : NAN;
        for (guint k = 0; step && k < step->shares->len; k++) {
            const Share *share = &g_array_index(step->shares, Share, k);
            if (!rows[share->function])
                g_hash_table_insert(table, series->names->pdata[share->function],
                                    rows[share->function] = g_new0(double, count));
            rows[share->function][i] = share->share;
        }
    }
    g_hash_table_insert(table, PM_ALL_FUNCTIONS, costs);
    return table;
}

const GPtrArray *pm_function_series_builds(const PmFunctionSeries *series, guint step)
{
    return series->steps->pdata[step] ? ((const Step *)series->steps->pdata[step])->builds : NULL;
}
