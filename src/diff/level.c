#include "diff/level.h"

#include "base/text.h"
#include "profile/service_aggregate.h"

#include <math.h>

gboolean pm_part_serves(const PmPart *part, PmSamplingUnit unit)
{
    static const PmCut cuts[] = {PM_CUT_SLOT, PM_CUTS, PM_CUT_PROCESS, PM_CUT_HOST};
    if (part->run->is_lean)
        return unit == PM_BY_CAPTURE || unit == PM_BY_HOST;
    return !pm_run_is_aggregate(part->run) ||
           MIN(part->cluster->slot / PM_AGGREGATE_GROUPS, PM_CUT_HOST) == cuts[unit];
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
        if (pm_part_serves(&part, unit))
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

PmLevel pm_level_create(PmSamplingUnit unit, const PmPart *parts, guint count)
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

void pm_level_deinit(PmLevel *level)
{
    g_array_unref(level->parts);
}

double pm_level_correction(const PmLevel *level, int side)
{
    const double least_freedom = 0.05;
    double base = level->base[side], squares = level->squares[side];
    if (level->side_freedom[side] < least_freedom)
        return 0;
    return squares / (squares - 2 * level->cubes[side] / base + pow(squares / base, 2));
}

void pm_parts_sort_by_service(GArray *parts)
{
    g_array_sort(parts, compare_services);
}

guint pm_parts_service_end(const GArray *parts, guint first)
{
    const PmPart *all = (const PmPart *)parts->data;
    guint end = first;
    while (end < parts->len && all[end].run->service == all[first].run->service)
        end++;
    return end;
}
