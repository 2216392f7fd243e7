#include "diff/diff.h"

#include "base/cancel.h"
#include "base/error.h"
#include "diff/causes.h"
#include "diff/common_names.h"
#include "diff/cost.h"
#include "diff/estimate.h"
#include "diff/stable_scaling.h"
#include "diff/warnings.h"
#include "profile/service_aggregate.h"

#include <math.h>

const char *const pm_normalization_names[PM_NORMALIZE_COUNT] = {"share",   "stable", "capture",
                                                                "request", "run",    "auto"};
const char *const pm_values_names[] = {"share", "threads", "bytes", "seconds_per_request",
                                       "seconds_per_run"};

static gboolean check_sides(const PmDiff *diff, GError **error)
{
    if (pm_diff_is_heap(diff) != (diff->profile[PM_SIDE_B]->type == PM_TYPE_HEAP))
        return pm_fail(error, PM_ERROR_INVALID,
                       "only %s is a heap profile, and bytes cannot be compared with time.\n"
                       "Fix: give --type heap, if the other has live bytes too.",
                       diff->source[pm_diff_is_heap(diff) ? PM_SIDE_A : PM_SIDE_B]);
    PmType a = diff->profile[PM_SIDE_A]->type, b = diff->profile[PM_SIDE_B]->type;
    if (a != b && (pm_type_is_of_locks(a) || pm_type_is_of_locks(b)))
        return pm_fail(error, PM_ERROR_INVALID,
                       "%s and %s do not both show waits for locks in the same way.\n"
                       "Fix: give --type lock, if both have them.",
                       diff->source[PM_SIDE_A], diff->source[PM_SIDE_B]);
    if (diff->profile[PM_SIDE_A]->is_allocated != diff->profile[PM_SIDE_B]->is_allocated)
        return pm_fail(error, PM_ERROR_INVALID, "%s has %s, and %s has %s", diff->source[PM_SIDE_A],
                       pm_profile_quantity(diff->profile[PM_SIDE_A]), diff->source[PM_SIDE_B],
                       pm_profile_quantity(diff->profile[PM_SIDE_B]));
    for (int side = 0; diff->normalization < PM_NORMALIZE_CAPTURE && side < PM_SIDES; side++)
        if (diff->profile[side]->value == 0)
            return pm_fail(error, PM_ERROR_INVALID,
                           "%s has nothing to take shares of.\nFix: leave --normalize out.",
                           diff->source[side]);
    int lean = pm_side_too_lean(diff->profile[PM_SIDE_A], diff->profile[PM_SIDE_B]);
    if (lean < PM_SIDES)
        return pm_fail(
            error, PM_ERROR_INVALID,
            "%s has a lean aggregate, and the other side has not.\nFix: fetch it with crowds=full.",
            diff->source[lean]);
    for (int side = 0; diff->normalization == PM_NORMALIZE_CAPTURE && side < PM_SIDES; side++)
        if (!diff->profile[side]->sample_clusters && !pm_diff_is_heap(diff))
            return pm_fail(error, PM_ERROR_INVALID,
                           "%s has only counts, and no captures to divide by.\n"
                           "Fix: give --normalize share or stable.",
                           diff->source[side]);
    return TRUE;
}

/* With no change among the shares, everything is stable, and the design stays as it is. */
static void scale_by_stable_code(PmDiff *diff, const PmFeatures *functions, const PmChange *shares)
{
    guint8 *is_stable[PM_SIDES];
    if (!diff->shares_differ)
        return;
    if (pm_stable_scaling_find(diff->design, functions, shares, is_stable)) {
        diff->share_design = diff->design;
        diff->design = pm_design_create(diff->profile, PM_NORMALIZE_STABLE, is_stable);
        return;
    }
    diff->normalization = PM_NORMALIZE_SHARE;
    g_ptr_array_add(
        diff->notes,
        g_strdup(
            "Too little code is unchanged to scale the sides by, so their shares are compared."));
}

/* Takes the changes under the diff's first design, and gives those in its unit. */
static PmChange *convert(const PmDiff *diff, const PmFeatures *features, PmChange *first)
{
    const PmRatio *multiplier = pm_cost_multiplier(diff);
    PmChange *changes = multiplier           ? pm_cost_of_shares(multiplier, first, features->count)
                        : diff->share_design ? pm_estimate(diff->design, features)
                                             : first;
    for (guint i = 0; i < features->count; i++) {
        /* No scale can explain what one side lacks altogether. */
        gboolean is_new = first[i].significant &&
                          (first[i].value[PM_SIDE_A] == 0 || first[i].value[PM_SIDE_B] == 0);
        changes[i].significant |= is_new;
        changes[i].is_suspect |= multiplier ? is_new : changes[i].significant;
    }
    if (changes != first)
        g_free(first);
    return changes;
}

static PmChange *estimate(const PmDiff *diff, const PmFeatures *features)
{
    return convert(diff, features, pm_estimate(diff->share_design ?: diff->design, features));
}

static void compare_totals(PmDiff *diff)
{
    const PmRatio *multiplier = pm_cost_multiplier(diff);
    for (int side = 0; side < PM_SIDES; side++)
        diff->scale[side] = (multiplier ? multiplier->change.value[side] : diff->design->unit) /
                            diff->design->base[side];
    diff->total = multiplier ? multiplier->change : (PmChange){{1, 1}, 0, INFINITY};
    if (diff->design->normalization == PM_NORMALIZE_SHARE)
        return;
    g_auto(PmFeatures) whole = {0};
    pm_features_of_whole(diff->profile, &whole);
    g_autofree PmChange *total = pm_estimate(diff->design, &whole);
    diff->total = *total;
}

/* An incomplete stack has lost its root, and unsampled time never had one. */
static double rooted_value(const PmDiff *diff, int side)
{
    double value = 0;
    for (guint i = 0; i < diff->profile[side]->entries->len; i++) {
        const PmEntry *entry = diff->profile[side]->entries->pdata[i];
        value += entry->stack->complete && entry->samples > 0 ? entry->value : 0;
    }
    return value * diff->scale[side];
}

static void list_functions(PmDiff *diff, const GPtrArray *names, const PmChange *changes)
{
    const double nearly_all = 0.98;
    double rooted[] = {rooted_value(diff, PM_SIDE_A), rooted_value(diff, PM_SIDE_B)};
    diff->functions = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        PmFunctionChange function = {names->pdata[i], changes[2 * i], changes[2 * i + 1]};
        function.is_shared = !function.self.significant;
        for (int side = 0; side < PM_SIDES; side++)
            function.is_shared &=
                rooted[side] > 0 &&
                function.total.value[side] - function.self.value[side] > nearly_all * rooted[side];
        g_ptr_array_add(diff->functions, g_memdup2(&function, sizeof function));
    }
}

static PmMoments moments_of(const GList *runs, PmHeapFigure figure)
{
    PmMoments moments = {0};
    for (const GList *at = runs; at; at = at->next)
        pm_moments_add(&moments, pm_run_moments(at->data, figure));
    return moments;
}

/*
 * Compares the mean of a process's heap figures. A value is NaN where a side has none. Captures of
 * one process hardly differ, so there is an interval only if there are several processes.
 */
static void compare_heaps(PmDiff *diff)
{
    g_autoptr(GList) runs_a = pm_sample_clusters_runs(diff->profile[PM_SIDE_A]->sample_clusters);
    g_autoptr(GList) runs_b = pm_sample_clusters_runs(diff->profile[PM_SIDE_B]->sample_clusters);
    for (int figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++) {
        PmMoments a = moments_of(runs_a, figure);
        PmMoments b = moments_of(runs_b, figure);
        PmChange *change = &diff->heap[figure];
        *change = (PmChange){{a.count > 0 ? a.mean : NAN, b.count > 0 ? b.mean : NAN},
                             NAN,
                             fmax(a.count + b.count - 2, 1)};
        if (diff->share_processes || a.count == 0 || b.count == 0 || a.count + b.count < 3)
            continue;
        double pooled = (a.squares + b.squares) / change->freedom * (1 / a.count + 1 / b.count);
        double own =
            a.squares / a.count / fmax(a.count - 1, 1) + b.squares / b.count / fmax(b.count - 1, 1);
        /* Memory comes in pages, so processes can agree to the byte by chance. */
        change->error = fmax(sqrt(fmax(pooled, own)), figure == PM_HEAP_ARENAS ? 0.3 : 1024);
        change->is_tested = TRUE;
    }
    pm_changes_judge(diff->heap, PM_HEAP_FIGURE_COUNT);
}

static gboolean is_still_wanted(GError **error)
{
    return !pm_is_cancelled() || pm_fail(error, PM_ERROR_UNAVAILABLE, "the diff was cancelled");
}

gboolean pm_diff_compute(PmDiff *diff, GError **error)
{
    diff->notes = g_ptr_array_new_with_free_func(g_free);
    diff->warnings = g_ptr_array_new_with_free_func(g_free);
    if (!is_still_wanted(error) || !check_sides(diff, error))
        return FALSE;
    pm_warnings_check_overlap(diff);
    pm_common_names_apply(diff);
    if (!is_still_wanted(error) || !pm_cost_find(diff, error))
        return FALSE;
    g_auto(PmFeatures) features = {0};
    g_autoptr(GPtrArray) names = pm_features_of_functions(diff->profile, &features);
    gboolean counts_threads =
        diff->normalization == PM_NORMALIZE_CAPTURE && !pm_cost_multiplier(diff);
    diff->design = pm_design_create(
        diff->profile, counts_threads ? PM_NORMALIZE_CAPTURE : PM_NORMALIZE_SHARE, NULL);
    PmChange *first = pm_estimate(diff->design, &features);
    for (guint i = 0; i < features.count; i++)
        diff->shares_differ |= first[i].significant;
    diff->detectable_share = pm_changes_detectable(first, features.count);
    if (diff->normalization == PM_NORMALIZE_STABLE)
        scale_by_stable_code(diff, &features, first);
    g_autofree PmChange *changes = convert(diff, &features, first);
    if (!is_still_wanted(error))
        return FALSE;
    compare_totals(diff);
    /* A change larger than both sides is none that could happen. */
    diff->detectable = pm_changes_detectable(changes, features.count);
    if (!pm_diff_is_heap(diff) &&
        diff->detectable >= fmax(diff->total.value[PM_SIDE_A], diff->total.value[PM_SIDE_B]))
        diff->detectable = NAN;
    list_functions(diff, names, changes);
    pm_causes_rank(diff, &features);
    pm_warnings_add(diff);
    compare_heaps(diff);
    return TRUE;
}

void pm_diff_deinit(PmDiff *diff)
{
    g_clear_pointer(&diff->functions, g_ptr_array_unref);
    g_clear_pointer(&diff->notes, g_ptr_array_unref);
    g_clear_pointer(&diff->warnings, g_ptr_array_unref);
    g_clear_pointer(&diff->design, pm_design_destroy);
    g_clear_pointer(&diff->share_design, pm_design_destroy);
    for (int side = 0; side < PM_SIDES; side++)
        g_clear_pointer(&diff->renamed[side], pm_profile_destroy);
    g_clear_pointer(&diff->pool, pm_pool_destroy);
}

GHashTable *pm_diff_paths(const PmDiff *diff, const PmTree *tree)
{
    g_auto(PmFeatures) features = {0};
    /* One line of a dump can stand for any number of samples. */
    gint64 least = pm_diff_is_heap(diff) ? 1 : PM_LEAST_TESTED;
    g_autoptr(GPtrArray) nodes = pm_features_of_paths(tree, least, &features);
    g_autofree PmChange *changes = estimate(diff, &features);
    GHashTable *by_node = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < nodes->len; i++)
        g_hash_table_insert(by_node, nodes->pdata[i], g_memdup2(&changes[i], sizeof *changes));
    return by_node;
}
