#include "diff/design.h"

#include "profile/service_aggregate.h"

#include <math.h>

static double cluster_base(const PmDesign *design, int side, const PmCluster *cluster)
{
    if (design->normalization == PM_NORMALIZE_CAPTURE)
        return cluster->weight;
    double value = 0;
    for (guint i = 0; i < cluster->cells->len; i++) {
        const PmCell *cell = &g_array_index(cluster->cells, PmCell, i);
        if (!design->is_stable[side] || design->is_stable[side][cell->entry])
            value += cell->value;
    }
    return value;
}

static double stable_value(const PmProfile *profile, const guint8 *is_stable)
{
    double value = 0;
    for (guint i = 0; i < profile->entries->len; i++)
        value += is_stable[i] ? ((const PmEntry *)profile->entries->pdata[i])->value : 0;
    return value;
}

/* Those of one service and host may be forks, which inherit the same sampled allocations. */
static double processes_per_family(const PmSampleClusters *sample_clusters)
{
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) runs = pm_sample_clusters_runs(sample_clusters);
    double squares = 0, count = 0;
    for (const GList *at = runs; at; at = at->next) {
        const PmRun *run = at->data;
        if (pm_run_is_aggregate(run)) {
            count += (double)run->processes;
            squares += pow((double)run->processes, 2) / (double)run->hosts;
        }
        if (pm_run_is_aggregate(run) || g_hash_table_size(run->clusters) == 0)
            continue;
        count++;
        void *family = GSIZE_TO_POINTER((gsize)run->host * 31 + (gsize)run->service);
        guint size = GPOINTER_TO_UINT(g_hash_table_lookup(sizes, family));
        g_hash_table_insert(sizes, family, GUINT_TO_POINTER(size + 1));
        squares += 2.0 * size + 1;
    }
    return count > 0 ? squares / count : 1;
}

/*
 * With a sample every R bytes, an estimate of B bytes has a variance of at most R times B. More
 * dumps do not lower that, since an allocation that lives on is in all of them or in none.
 */
static void weigh_heap_samples(PmDesign *design, int side)
{
    /* Even where every allocation is seen, a few small objects are no finding. */
    const PmProfile *profile = design->profile[side];
    const double finest = profile->caption ? 16 : 1024;
    design->sample[side] = profile->sample_bytes > 0 ? fmax((double)profile->sample_bytes, finest)
                                                     : PM_USUAL_SAMPLE_BYTES;
    /* Processes that replaced one another are averaged, and so are their errors. */
    double at_once = profile->replacements > 0
                         ? 1 - (double)profile->replacements / (double)profile->processes
                         : 1;
    design->draw[side] = design->capture[side] = design->sample[side] * at_once *
                                                 processes_per_family(profile->sample_clusters) /
                                                 fmax(profile->value, 1);
}

static double sampled_value(const PmProfile *profile)
{
    double value = 0;
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        value += entry->samples > 0 ? entry->value : 0;
    }
    return value;
}

static void weigh_thread_samples(PmDesign *design, int side)
{
    const PmProfile *profile = design->profile[side];
    const PmSampleClusters *sample_clusters = profile->sample_clusters;
    /* A side in which no thread waited counts as one sample, which the next capture could have. */
    if (profile->value == 0) {
        design->draw[side] = design->capture[side] = 1;
        return;
    }
    double all = profile->value * sampled_value(profile);
    design->draw[side] =
        sample_clusters ? sample_clusters->sample_squares / all : 1 / (double)profile->samples;
    design->capture[side] =
        sample_clusters ? sample_clusters->capture_squares / all : design->draw[side];
    if (profile->captures < PM_FEW_CAPTURES)
        design->draw[side] = design->capture[side];
}

static void add_side(PmDesign *design, int side, GArray *parts)
{
    const PmProfile *profile = design->profile[side];
    const PmSampleClusters *sample_clusters = profile->sample_clusters;
    guint first = parts->len;
    double clustered = 0;
    g_autoptr(GList) runs = pm_sample_clusters_runs(sample_clusters);
    for (const GList *run = runs; run; run = run->next) {
        g_autoptr(GList) clusters = pm_run_clusters(run->data);
        for (const GList *at = clusters; at; at = at->next) {
            PmPart part = {side, run->data, at->data, cluster_base(design, side, at->data)};
            clustered += pm_part_serves(&part, PM_BY_CAPTURE) ? part.base : 0;
            g_array_append_val(parts, part);
        }
    }
    design->base[side] = design->normalization == PM_NORMALIZE_CAPTURE
                             ? (sample_clusters ? clustered : 1)
                         : design->is_stable[side] ? stable_value(profile, design->is_stable[side])
                                                   : profile->value;
    for (guint i = first; i < parts->len; i++)
        g_array_index(parts, PmPart, i).base /= design->base[side];
    if (profile->type == PM_TYPE_HEAP)
        weigh_heap_samples(design, side);
    else
        weigh_thread_samples(design, side);
}

/* Stretches of time stand in where there are no processes to compare. */
static void add_service(PmDesign *design, const PmPart *parts, guint count)
{
    const double least_freedom = 0.7; /* two units of roughly equal size, on one side at least */
    guint units_before = 0, levels_before = design->levels->len;
    for (PmSamplingUnit unit = PM_BY_HOST; unit >= PM_BY_STRETCH; unit--) {
        PmLevel level = pm_level_create(unit, parts, count);
        guint units = level.units[PM_SIDE_A] + level.units[PM_SIDE_B];
        if (unit == PM_BY_STRETCH
                ? design->levels->len == levels_before && level.freedom >= PM_FEW_CAPTURES
                : level.freedom >= least_freedom && units != units_before)
            g_array_append_val(design->levels, level);
        else
            pm_level_deinit(&level);
        units_before = units;
    }
}

PmDesign *pm_design_create(const PmProfile *const profile[PM_SIDES], PmNormalization normalization,
                           guint8 *const is_stable[PM_SIDES])
{
    PmDesign *design = g_new(PmDesign, 1);
    *design = (PmDesign){.normalization = normalization,
                         .levels = g_array_new(FALSE, FALSE, sizeof(PmLevel))};
    g_array_set_clear_func(design->levels, (GDestroyNotify)pm_level_deinit);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(PmPart));
    for (int side = 0; side < PM_SIDES; side++) {
        design->profile[side] = profile[side];
        design->is_stable[side] = is_stable ? is_stable[side] : NULL;
        add_side(design, side, all);
    }
    design->unit = is_stable ? design->base[PM_SIDE_A] / profile[PM_SIDE_A]->value : 1;
    pm_parts_sort_by_service(all);
    const PmPart *parts = (const PmPart *)all->data;
    design->captures = pm_level_create(PM_BY_CAPTURE, parts, all->len);
    for (guint first = 0, end = 0; first < all->len; first = end) {
        end = pm_parts_service_end(all, first);
        add_service(design, parts + first, end - first);
    }
    return design;
}

void pm_design_destroy(PmDesign *design)
{
    g_array_unref(design->levels);
    pm_level_deinit(&design->captures);
    for (int side = 0; side < PM_SIDES; side++)
        g_free(design->is_stable[side]);
    g_free(design);
}
