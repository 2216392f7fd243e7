#include "changes/moved_cost.h"

/* What may be left of a change that has moved. */
#define MOST_LEFT 0.25

/* Adds to `found` the functions that are `step` frames towards the root from any of `names`. */
static void add_neighbours(const PmDiff *diff, GHashTable *names, int step, GHashTable *found)
{
    for (int side = 0; side < PM_SIDES; side++) {
        const GPtrArray *entries = diff->profile[side]->entries;
        for (guint i = 0; i < entries->len; i++) {
            const PmStack *stack = ((const PmEntry *)entries->pdata[i])->stack;
            for (guint depth = 0; depth < stack->depth; depth++)
                if (depth + (guint)step < stack->depth &&
                    g_hash_table_contains(names, stack->frames[depth]->function))
                    g_hash_table_add(found, (void *)stack->frames[depth + (guint)step]->function);
        }
    }
}

static gboolean is_on_one_side(const PmChange *change)
{
    const double trace = 0.1;
    return fmin(change->value[PM_SIDE_A], change->value[PM_SIDE_B]) <
           trace * fabs(pm_change_delta(change));
}

static gboolean is_beyond_noise(const PmChange *change)
{
    return fabs(pm_change_delta(change)) > pm_change_margin(change);
}

gboolean pm_cost_has_moved(const PmDiff *diff, const PmFunctionChange *function)
{
    g_autoptr(GHashTable) itself = g_hash_table_new(NULL, NULL),
                          callers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL),
                          siblings = g_hash_table_new(NULL, NULL);
    g_hash_table_add(itself, (void *)function->name);
    add_neighbours(diff, itself, 1, callers);
    add_neighbours(diff, itself, -1, callees);
    add_neighbours(diff, callers, -1, siblings);
    double delta = pm_change_delta(&function->total);
    /* What is left if the function's own work is now, or was, done by its callers. */
    double as_inlined = pm_change_delta(&function->self);
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *other = diff->functions->pdata[i];
        if (other == function)
            continue;
        gboolean may_replace = g_hash_table_contains(siblings, other->name) ||
                               (is_on_one_side(&function->total) && is_on_one_side(&other->total));
        if (may_replace && is_beyond_noise(&other->total) &&
            fabs(delta + pm_change_delta(&other->total)) < MOST_LEFT * fabs(delta))
            return TRUE;
        if (g_hash_table_contains(callees, other->name))
            as_inlined += pm_change_delta(&other->total);
        else if (g_hash_table_contains(callers, other->name) && is_beyond_noise(&other->self))
            as_inlined += pm_change_delta(&other->self);
    }
    return is_on_one_side(&function->total) && fabs(as_inlined) < MOST_LEFT * fabs(delta);
}
