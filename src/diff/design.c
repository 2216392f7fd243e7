#include "diff/design.h"

#include "base/text.h"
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
    const double finest = 1024;
    const PmProfile *profile = design->profile[side];
    design->sample[side] = profile->sample_bytes > 0 ? fmax((double)profile->sample_bytes, finest)
                                                     : PM_USUAL_SAMPLE_BYTES;
    design->draw[side] = design->capture[side] =
        design->sample[side] * processes_per_family(profile->sample_clusters) / profile->value;
}

static void weigh_thread_samples(PmDesign *design, int side)
{
    const PmProfile *profile = design->profile[side];
    const PmSampleClusters *sample_clusters = profile->sample_clusters;
    double all = profile->value * profile->value;
    design->draw[side] =
        sample_clusters ? sample_clusters->sample_squares / all : 1 / (double)profile->samples;
    design->capture[side] =
        sample_clusters ? sample_clusters->capture_squares / all : design->draw[side];
    if (profile->captures < PM_FEW_CAPTURES)
        design->draw[side] = design->capture[side];
}

/* An aggregate has each sample once for each way to cut it. */
static gboolean serves(const PmPart *part, PmSamplingUnit unit)
{
    static const PmCut cuts[] = {PM_CUT_SLOT, PM_CUTS, PM_CUT_PROCESS, PM_CUT_HOST};
    if (part->run->is_lean)
        return unit == PM_BY_CAPTURE || unit == PM_BY_HOST;
    return !pm_run_is_aggregate(part->run) ||
           MIN(part->cluster->slot / PM_AGGREGATE_GROUPS, PM_CUT_HOST) == cuts[unit];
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
            clustered += serves(&part, PM_BY_CAPTURE) ? part.base : 0;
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

static int compare_keys(const void *a, const void *b)
{
    return PM_COMPARE(((const PmPart *)a)->key, ((const PmPart *)b)->key);
}

static int compare_services(const void *a, const void *b)
{
    return PM_COMPARE(((const PmPart *)a)->run->service, ((const PmPart *)b)->run->service);
}

guint pm_level_unit_end(const PmLevel *level, guint first, double base[PM_SIDES])
{
    const PmPart *parts = (const PmPart *)level->parts->data;
    base[PM_SIDE_A] = base[PM_SIDE_B] = 0;
    guint end = first;
    for (; end < level->parts->len && parts[end].key == parts[first].key; end++)
        base[parts[end].side] += parts[end].base;
    return end;
}

/* Unequal units count as fewer, and one that is on both sides counts once. */
static void count_freedom(PmLevel *level)
{
    for (int side = 0; side < PM_SIDES; side++)
        if (level->units[side] > 1)
            level->side_freedom[side] = pow(level->base[side], 2) / level->squares[side] - 1;
    double overlap =
        level->shared > 0
            ? level->shared / sqrt(level->squares[PM_SIDE_A] * level->squares[PM_SIDE_B])
            : 0;
    level->freedom =
        (level->side_freedom[PM_SIDE_A] + level->side_freedom[PM_SIDE_B]) * (1 - overlap / 2);
}

static GArray *keyed_parts(PmSamplingUnit unit, const PmPart *parts, guint count)
{
    /* A capture that is on both sides must be in one unit, even if only one side is an aggregate.
     */
    guint slots = PM_SLOTS;
    for (guint i = 0; i < count; i++)
        slots = pm_run_is_aggregate(parts[i].run) ? PM_AGGREGATE_GROUPS : slots;
    GArray *keyed = g_array_new(FALSE, FALSE, sizeof *parts);
    for (guint i = 0; i < count; i++) {
        PmPart part = parts[i];
        guint slot = part.cluster->slot;
        part.key = pm_run_is_aggregate(part.run) ? slot
                                                 : (PmId[]){slot % slots, slot / PM_STRETCH_SLOTS,
                                                            part.run->id, part.run->host}[unit];
        if (serves(&part, unit))
            g_array_append_val(keyed, part);
    }
    g_array_sort(keyed, compare_keys);
    return keyed;
}

/* Members are taken to be of one size, which errs towards wider intervals. */
static void count_members(PmLevel *level)
{
    for (int side = 0; side < PM_SIDES; side++)
        level->fine_squares[side] = level->squares[side];
    for (guint i = 0; level->unit >= PM_BY_PROCESS && i < level->parts->len; i++) {
        const PmPart *part = &g_array_index(level->parts, PmPart, i);
        gint64 members = level->unit == PM_BY_HOST ? part->run->hosts : part->run->processes;
        if (pm_run_is_aggregate(part->run)) {
            level->units[part->side] = (guint)members;
            level->fine_squares[part->side] = pow(level->base[part->side], 2) / (double)members;
        }
    }
}

static PmLevel level_of(PmSamplingUnit unit, const PmPart *parts, guint count)
{
    PmLevel level = {unit, count > 0 ? parts->run->service : 0, keyed_parts(unit, parts, count)};
    for (guint first = 0; first < level.parts->len;) {
        double base[PM_SIDES];
        first = pm_level_unit_end(&level, first, base);
        level.shared += base[PM_SIDE_A] * base[PM_SIDE_B];
        for (int side = 0; side < PM_SIDES; side++) {
            level.units[side] += base[side] > 0;
            level.base[side] += base[side];
            level.squares[side] += pow(base[side], 2);
            level.cubes[side] += pow(base[side], 3);
        }
    }
    count_freedom(&level);
    count_members(&level);
    return level;
}

static void level_deinit(void *level)
{
    g_array_unref(((PmLevel *)level)->parts);
}

/* Stretches of time stand in where there are no processes to compare. */
static void add_service(PmDesign *design, const PmPart *parts, guint count)
{
    const double least_freedom = 0.7; /* two units of roughly equal size, on one side at least */
    guint units_before = 0, levels_before = design->levels->len;
    for (PmSamplingUnit unit = PM_BY_HOST; unit >= PM_BY_STRETCH; unit--) {
        PmLevel level = level_of(unit, parts, count);
        guint units = level.units[PM_SIDE_A] + level.units[PM_SIDE_B];
        if (unit == PM_BY_STRETCH
                ? design->levels->len == levels_before && level.freedom >= PM_FEW_CAPTURES
                : level.freedom >= least_freedom && units != units_before)
            g_array_append_val(design->levels, level);
        else
            level_deinit(&level);
        units_before = units;
    }
}

PmDesign *pm_design_create(const PmProfile *const profile[PM_SIDES], PmNormalization normalization,
                           guint8 *const is_stable[PM_SIDES])
{
    PmDesign *design = g_new(PmDesign, 1);
    *design = (PmDesign){.normalization = normalization,
                         .levels = g_array_new(FALSE, FALSE, sizeof(PmLevel))};
    g_array_set_clear_func(design->levels, level_deinit);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(PmPart));
    for (int side = 0; side < PM_SIDES; side++) {
        design->profile[side] = profile[side];
        design->is_stable[side] = is_stable ? is_stable[side] : NULL;
        add_side(design, side, all);
    }
    design->unit = is_stable ? design->base[PM_SIDE_A] / profile[PM_SIDE_A]->value : 1;
    g_array_sort(all, compare_services);
    const PmPart *parts = (const PmPart *)all->data;
    design->captures = level_of(PM_BY_CAPTURE, parts, all->len);
    for (guint first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && parts[end].run->service == parts[first].run->service)
            end++;
        add_service(design, parts + first, end - first);
    }
    return design;
}

void pm_design_destroy(PmDesign *design)
{
    g_array_unref(design->levels);
    level_deinit(&design->captures);
    for (int side = 0; side < PM_SIDES; side++)
        g_free(design->is_stable[side]);
    g_free(design);
}
