#include "changes/confirmation.h"

#include "changes/function_series.h"
#include "changes/moved_cost.h"
#include "diff/diff.h"
#include "diff/t_distribution.h"
#include "profile/service_aggregate.h"

/* A deploy may rename many functions, which must not crowd out the one that got slower. */
enum { MOST_CAUSES = 40 };

typedef struct {
    const PmRangeSource *source;
    const PmTimeRange *range;
    PmQuery query;
    PmPool *pool;
    PmProfile *profile[PM_SIDES];
} Sides;

static void sides_deinit(Sides *sides)
{
    for (int side = 0; side < PM_SIDES; side++)
        g_clear_pointer(&sides->profile[side], pm_profile_destroy);
    pm_pool_destroy(sides->pool);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sides, sides_deinit)

static PmProfile *fetch_side(int side, void *data, GError **error)
{
    Sides *sides = data;
    sides->query.range = sides->range[side];
    return sides->source->fetch(sides->source->data, &sides->query, sides->pool, error);
}

static void cause_deinit(void *cause)
{
    g_free(((PmCause *)cause)->name);
}

void pm_confirmation_destroy(PmConfirmation *confirmation)
{
    g_array_unref(confirmation->causes);
    g_free(confirmation);
}

/* By Bonferroni's rule, since most histories have no change to lower the bar. */
static gboolean stands(const PmChange *change, double tests)
{
    return change->is_tested &&
           pm_t_distribution_tails(fabs(pm_change_delta(change)) / change->error,
                                   change->freedom) <= PM_ALPHA / tests;
}

/* Its size is as uncertain as the scale of the sides, but that it has come is not. */
static gboolean is_new(const PmChange *change)
{
    return change->value[PM_SIDE_A] == 0;
}

/* The change of the time that `callee` has within `caller`. */
static double delta_within(const PmDiff *diff, const char *caller, const char *callee)
{
    double value[PM_SIDES] = {0};
    for (int side = 0; side < PM_SIDES; side++) {
        const GPtrArray *entries = diff->profile[side]->entries;
        for (guint i = 0; i < entries->len; i++) {
            const PmEntry *entry = entries->pdata[i];
            guint depth = 0;
            while (depth < entry->stack->depth &&
                   !g_str_equal(entry->stack->frames[depth]->function, callee))
                depth++;
            while (depth < entry->stack->depth &&
                   !g_str_equal(entry->stack->frames[depth]->function, caller))
                depth++;
            value[side] += depth < entry->stack->depth ? entry->value * diff->scale[side] : 0;
        }
    }
    return value[PM_SIDE_B] - value[PM_SIDE_A];
}

/* Whether another of the functions, as its callee, has most of its change. */
static gboolean is_only_a_caller(const PmDiff *diff, const PmFunctionChange *function,
                                 const GPtrArray *others)
{
    const double most = 0.5;
    for (guint i = 0; i < others->len; i++) {
        const PmFunctionChange *other = others->pdata[i];
        if (other != function &&
            delta_within(diff, function->name, other->name) / pm_change_delta(&function->total) >
                most)
            return TRUE;
    }
    return FALSE;
}

static GPtrArray *list_changed(const PmDiff *diff, double looks, GHashTable *suspects)
{
    GPtrArray *changed = g_ptr_array_new();
    double tested = 1;
    for (guint i = 0; i < diff->functions->len; i++)
        tested += ((const PmFunctionChange *)diff->functions->pdata[i])->total.is_tested;
    for (guint i = 0; i < diff->functions->len && changed->len < 2 * MOST_CAUSES; i++) {
        PmFunctionChange *function = diff->functions->pdata[i];
        if (g_hash_table_contains(suspects, function->name)
                ? !function->is_shared && stands(&function->total, g_hash_table_size(suspects))
                : function->is_cause && function->total.significant &&
                      (is_new(&function->total) || stands(&function->total, tested * looks)))
            g_ptr_array_add(changed, function);
    }
    return changed;
}

static void add_causes(const PmDiff *diff, double looks, GHashTable *suspects, GArray *causes)
{
    g_autoptr(GPtrArray) changed = list_changed(diff, looks, suspects);
    double explained = 0;
    for (guint i = 0; i < changed->len; i++) {
        const PmFunctionChange *function = changed->pdata[i];
        /* What the diff could test, it has already ranked. */
        if (!function->is_cause &&
            (function->total.is_suspect || is_only_a_caller(diff, function, changed)))
            continue;
        if (pm_cost_has_moved(diff, function))
            continue;
        g_array_append_val(
            causes, ((PmCause){g_strdup(function->name), function->total, !function->is_cause}));
        explained += pm_change_delta(&function->total);
    }
    const double most = 0.5;
    if (diff->normalization == PM_NORMALIZE_REQUEST && diff->total.significant &&
        stands(&diff->total, 2 * looks) && explained / pm_change_delta(&diff->total) < most)
        g_array_append_val(causes, ((PmCause){g_strdup(PM_ALL_FUNCTIONS), diff->total}));
}

PmConfirmation *pm_confirmation_take(const PmRangeSource *source, const PmTimeRange range[PM_SIDES],
                                     double looks, GHashTable *suspects, GError **error)
{
    g_auto(Sides) sides = {source,
                           range,
                           {PM_TYPE_CPU, .with_sample_clusters = TRUE,
                            .aggregates = PM_AGGREGATES_LEAN, .ignores_lines = TRUE},
                           pm_pool_create()};
    for (int side = 0; side < PM_SIDES; side++)
        if (!(sides.profile[side] = fetch_side(side, &sides, error)))
            return NULL;
    if (!pm_sides_refetch_lean(sides.profile, &sides.query, fetch_side, &sides, error))
        return NULL;
    source->name(source->data, sides.profile, PM_SIDES, sides.pool);
    g_auto(PmDiff) diff = {{"before", "after"},
                           {sides.profile[PM_SIDE_A], sides.profile[PM_SIDE_B]},
                           PM_NORMALIZE_AUTO,
                           .most_causes = MOST_CAUSES};
    gboolean has_both =
        sides.profile[PM_SIDE_A]->samples > 0 && sides.profile[PM_SIDE_B]->samples > 0;
    if (has_both && !pm_diff_compute(&diff, error))
        return NULL;
    PmConfirmation confirmation = {pm_diff_values(&diff), diff.total,
                                   g_array_new(FALSE, FALSE, sizeof(PmCause))};
    g_array_set_clear_func(confirmation.causes, cause_deinit);
    if (has_both)
        add_causes(&diff, looks, suspects, confirmation.causes);
    return g_memdup2(&confirmation, sizeof confirmation);
}
