#include "diff/diff.h"

#include "base/text.h"
#include "profile/functions.h"

#include <math.h>
#include <string.h>

/* Sums that differ only by the order of their terms must come out equal. */
static double rounded(double share)
{
    return round(share * 1e9) / 1e9;
}

static void add_side(PmDiff *diff, GHashTable *by_name, int side)
{
    g_autoptr(GHashTable) shares = pm_profile_functions(diff->profile[side]);
    GHashTableIter all;
    g_hash_table_iter_init(&all, shares);
    for (PmFunctionShare *share; g_hash_table_iter_next(&all, NULL, (void **)&share);) {
        PmFunctionChange *function = g_hash_table_lookup(by_name, share->name);
        if (!function) {
            function = g_new0(PmFunctionChange, 1);
            function->name = share->name;
            g_hash_table_insert(by_name, (void *)share->name, function);
            g_ptr_array_add(diff->functions, function);
        }
        function->total.share[side] = rounded(share->total);
        function->self.share[side] = rounded(share->self);
    }
}

/*
 * Shares are relative: when one function grows, the others shrink though they did not change. So
 * growth counts double. A function's own time counts on top of its total, which puts it before
 * the callers that merely contain it.
 */
static double importance(const PmFunctionChange *function)
{
    double total = pm_change_delta(&function->total), self = pm_change_delta(&function->self);
    return rounded(fmax(2 * total, -total) + fmax(2 * self, -self));
}

static int compare_importance(const void *left, const void *right)
{
    const PmFunctionChange *a = *(PmFunctionChange *const *)left;
    const PmFunctionChange *b = *(PmFunctionChange *const *)right;
    int order = PM_COMPARE(importance(b), importance(a));
    return order != 0 ? order : strcmp(a->name, b->name);
}

void pm_diff_compute(PmDiff *diff)
{
    diff->functions = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < PM_SIDES; side++)
        add_side(diff, by_name, side);
    g_ptr_array_sort(diff->functions, compare_importance);
}

void pm_diff_deinit(PmDiff *diff)
{
    g_clear_pointer(&diff->functions, g_ptr_array_unref);
}
