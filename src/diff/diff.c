#include "diff/diff.h"

#include "base/error.h"
#include "diff/causes.h"
#include "diff/estimate.h"
#include "diff/stable_scaling.h"
#include "diff/warnings.h"
#include "profile/service_aggregate.h"

#include <math.h>

const char *const pm_normalization_names[PM_NORMALIZE_COUNT] = {"share", "stable", "capture"};
const char *const pm_values_names[] = {"share", "threads", "bytes"};

static PmDesign *choose_design(const PmDiff *diff, const PmFeatures *features, GError **error)
{
    for (int side = 0; diff->normalization == PM_NORMALIZE_CAPTURE && side < PM_SIDES; side++) {
        if (!diff->profile[side]->sample_clusters && !pm_diff_is_heap(diff)) {
            pm_fail(error, PM_ERROR_INVALID,
                    "%s has only counts, and no captures to divide by.\n"
                    "Fix: give --normalize share or stable.",
                    diff->source[side]);
            return NULL;
        }
    }
    if (diff->normalization != PM_NORMALIZE_STABLE)
        return pm_design_create(diff->profile, diff->normalization, NULL);
    g_autoptr(PmDesign) plain = pm_design_create(diff->profile, PM_NORMALIZE_SHARE, NULL);
    g_autofree PmChange *shares = pm_estimate(plain, features);
    guint8 *is_stable[PM_SIDES];
    if (pm_stable_scaling_find(plain, features, shares, is_stable))
        return pm_design_create(diff->profile, PM_NORMALIZE_STABLE, is_stable);
    pm_fail(error, PM_ERROR_INVALID,
            "the sides have no call path in common, so nothing is stable.\n"
            "Fix: give --normalize share or capture.");
    return NULL;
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

gboolean pm_diff_compute(PmDiff *diff, GError **error)
{
    if (pm_diff_is_heap(diff) != (diff->profile[PM_SIDE_B]->type == PM_TYPE_HEAP))
        return pm_fail(error, PM_ERROR_INVALID,
                       "only %s is a heap profile, and bytes cannot be compared with time.\n"
                       "Fix: give --type heap, if the other has live bytes too.",
                       diff->source[pm_diff_is_heap(diff) ? PM_SIDE_A : PM_SIDE_B]);
    int lean = pm_side_too_lean(diff->profile[PM_SIDE_A], diff->profile[PM_SIDE_B]);
    if (lean < PM_SIDES)
        return pm_fail(
            error, PM_ERROR_INVALID,
            "%s has a lean aggregate, and the other side has not.\nFix: fetch it with crowds=full.",
            diff->source[lean]);
    g_auto(PmFeatures) features = {0};
    g_autoptr(GPtrArray) names = pm_features_of_functions(diff->profile, &features);
    if (!(diff->design = choose_design(diff, &features, error)))
        return FALSE;
    for (int side = 0; side < PM_SIDES; side++)
        diff->scale[side] = diff->design->unit / diff->design->base[side];
    g_autofree PmChange *changes = pm_estimate(diff->design, &features);
    diff->detectable = pm_changes_detectable(changes, features.count);
    diff->functions = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        PmFunctionChange function = {names->pdata[i], changes[2 * i], changes[2 * i + 1]};
        g_ptr_array_add(diff->functions, g_memdup2(&function, sizeof function));
    }
    pm_causes_rank(diff, &features);

    diff->notes = g_ptr_array_new_with_free_func(g_free);
    diff->warnings = g_ptr_array_new_with_free_func(g_free);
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
}

GHashTable *pm_diff_paths(const PmDiff *diff, const PmTree *tree)
{
    g_auto(PmFeatures) features = {0};
    /* One line of a dump can stand for any number of samples. */
    gint64 least = pm_diff_is_heap(diff) ? 1 : PM_LEAST_TESTED;
    g_autoptr(GPtrArray) nodes = pm_features_of_paths(tree, least, &features);
    g_autofree PmChange *changes = pm_estimate(diff->design, &features);
    GHashTable *by_node = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < nodes->len; i++)
        g_hash_table_insert(by_node, nodes->pdata[i], g_memdup2(&changes[i], sizeof *changes));
    return by_node;
}
