#include "units.h"

#include "base/clock.h"
#include "daemon/allotment.h"

#include <math.h>

static const PmAllotmentRules defaults = {0.01, 300 * PM_SECOND, 10 * PM_SECOND, TRUE};

/* Adds containers whose wakes have cost so much twice. Returns the first. */
static PmAllotment *add(GPtrArray *all, int count, double cores, int wake_ms)
{
    for (int i = 0; i < count; i++) {
        PmAllotment *each = g_new0(PmAllotment, 1);
        each->cores = cores;
        for (int wake = 0; wake < 2; wake++) {
            pm_cost_note(&each->wake, wake_ms * PM_MILLISECOND);
            pm_cost_note(&each->gdb, 500 * PM_MILLISECOND);
            pm_cost_note(&each->instant, 100 * PM_MICROSECOND);
        }
        g_ptr_array_add(all, each);
    }
    return all->pdata[all->len - count];
}

static double spent_by(const PmAllotment *each)
{
    return ((double)(each->wake_cost + each->burst) + each->gdb_chance * 500 * PM_MILLISECOND) /
           (double)each->period;
}

TEST(a_short_budget_takes_from_gdb_then_from_bursts_and_then_from_wakes)
{
    const int counts[] = {1, 4, 20, 200};
    PmAllotment got[G_N_ELEMENTS(counts)];
    for (gsize i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
        const PmAllotment *first = add(all, counts[i], 0.3, 50);
        pm_allot(all, &defaults);
        got[i] = *first;
        assert_true(counts[i] == 1 || fabs(counts[i] * spent_by(first) - 0.01) < 1e-5);
    }
    assert_true(got[0].gdb_chance == 1 && !got[0].is_short && got[0].burst > 300 * PM_MILLISECOND);
    assert_true(got[1].gdb_chance < 1 && got[1].burst == got[0].burst);
    assert_true(fabs(got[2].gdb_chance - 0.1) < 1e-6 && got[2].burst < got[0].burst / 4);
    assert_int_equal(got[2].period, defaults.interval);
    assert_true(got[3].period > 5 * defaults.interval && got[3].burst > 0);
}

TEST(neither_idle_containers_nor_a_dear_one_starve_the_others)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    const PmAllotment *busy = add(all, 19, 0.3, 30), *dear = add(all, 1, 0.3, 4000),
                      *idle = add(all, 180, 0, 30);
    pm_allot(all, &defaults);
    assert_int_equal(busy->period, defaults.interval);
    assert_true(busy->burst > busy->wake_cost && spent_by(dear) < 2.5 * spent_by(busy));
    assert_true(180 * spent_by(idle) < 0.001 && idle->period < 30 * defaults.interval &&
                idle->burst == 0);
}

TEST(a_first_cost_is_not_taken_for_that_of_each_wake)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    PmAllotment *only = add(all, 1, 1, 0);
    only->wake = (PmCost){0};
    for (int wake = 1; wake <= 2; wake++) {
        pm_cost_note(&only->wake, 40 * PM_SECOND);
        pm_allot(all, &defaults);
        assert_int_equal(only->period > defaults.interval, wake == 2);
    }
}

TEST(no_allotment_passes_the_budget)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 200; trial++) {
        g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
        for (int kinds = g_rand_int_range(random, 1, 6); kinds > 0; kinds--)
            add(all, g_rand_int_range(random, 1, 50), pow(10, g_rand_double_range(random, -4, 1)),
                g_rand_int_range(random, 5, 2000));
        PmAllotmentRules rules = defaults;
        rules.rate = pow(10, g_rand_double_range(random, -3, 0));
        pm_allot(all, &rules);
        double spent = 0;
        for (guint i = 0; i < all->len; i++) {
            assert_true(((PmAllotment *)all->pdata[i])->period >= rules.interval);
            spent += spent_by(all->pdata[i]);
        }
        assert_true(spent <= 1.001 * rules.rate);
    }
}
