#include "units.h"

#include "base/clock.h"
#include "daemon/target_choice.h"
#include "sampler/gaps.h"
#include "sampler/schedule.h"
#include "upload/drain.h"

#include <math.h>

TEST(gaps_are_exponential_with_the_given_mean)
{
    enum { DRAWS = 100000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    PmSchedule schedule = {.due = 1};
    int long_gaps = 0;
    for (int i = 0; i < DRAWS; i++) {
        gint64 before = schedule.due;
        pm_schedule_advance(&schedule, random, PM_SECOND, before);
        long_gaps += schedule.due - before > 2 * PM_SECOND;
    }
    assert_true(fabs((double)schedule.due / PM_SECOND / DRAWS - 1) < 0.02);
    assert_true(fabs((double)long_gaps / DRAWS - exp(-2)) < 0.005);
}

TEST(later_instants_stand_for_the_time_of_missed_ones)
{
    const gint64 period = 10 * PM_MILLISECOND;
    PmTracer *tracer = pm_tracer_create();
    g_auto(PmGaps) gaps;
    pm_gaps_init(&gaps, tracer);
    gaps.lateness = 100 * period;
    gint64 extra = 0;
    for (int i = 0; i < 200; i++) {
        pm_gaps_draw(&gaps, period);
        assert_in_range(gaps.stands_for, period, 3 * period);
        extra += gaps.stands_for - period;
    }
    assert_in_range(gaps.missed, 90, 100);
    assert_in_range(extra, (gaps.missed - 1) * period, gaps.missed * period);
    pm_tracer_destroy(tracer);
}

/* Wakes are costly in one half of the time and cheap in the other, so the rate keeps changing. */
TEST(the_budget_holds_and_the_weights_undo_it)
{
    const gint64 phase = 600 * PM_SECOND, end = 400 * phase;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    PmBudget budget;
    PmSchedule schedule = {0};
    pm_budget_init(&budget, 0.01, FALSE, 1);
    double spent = 0, wakes[2] = {0}, weights[2] = {0};
    for (gint64 now = 1; now < end;) {
        pm_schedule_advance(&schedule, random, pm_budget_period(&budget, PM_SECOND / 10), now);
        now = MAX(now, schedule.due);
        int is_dear = (int)(now / phase % 2);
        gint64 cost = pm_exponential_gap(random, (is_dear ? 30 : 3) * PM_MILLISECOND);
        wakes[is_dear]++;
        weights[is_dear] += (double)schedule.period;
        spent += (double)cost;
        now += cost;
        pm_budget_charge_wake(&budget, cost, now);
    }
    assert_true(spent / (double)end <= 0.01 && spent / (double)end > 0.007);
    assert_true(wakes[0] > 5 * wakes[1]);
    for (int i = 0; i < 2; i++)
        assert_true(fabs(weights[i] / (double)end - 0.5) < 0.02);
}

TEST(targets_are_chosen_fairly)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (guint most = 1; most <= 4; most++) {
        double stood_for[7] = {0};
        int busy = 0;
        for (int round = 0; round < 20000; round++) {
            g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(PmChoice));
            g_array_append_vals(choices, ((PmChoice[]){{0, 1}, {1, 0.2}, {2}, {3}, {4}, {5}, {6}}),
                                7);
            pm_choose_targets(choices, most, round % 2, random);
            assert_in_range(choices->len, 1, most);
            for (guint i = 0; i < choices->len; i++) {
                const PmChoice *choice = &g_array_index(choices, PmChoice, i);
                stood_for[choice->pid] += choice->weight;
                busy += choice->cores > 0;
            }
        }
        for (int pid = 0; pid < 7; pid++)
            assert_true(fabs(stood_for[pid] / 20000 - 1) < 0.06);
        assert_true(most < 3 || busy == 2 * 20000);
    }
}

TEST(uploads_back_off_with_jitter_up_to_a_ceiling)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    const gint64 minute = 60 * PM_SECOND;
    assert_in_range(pm_upload_delay(random, minute, 1, 0), PM_SECOND, 3 * PM_SECOND);
    assert_in_range(pm_upload_delay(random, minute, 6, 0), 32 * PM_SECOND, 96 * PM_SECOND);
    gint64 first = pm_upload_delay(random, minute, 5000, 0);
    assert_in_range(first, 4 * minute, 12 * minute);
    assert_true(first != pm_upload_delay(random, minute, 5000, 0));
}

TEST(uploads_wait_as_long_as_the_server_asks_up_to_an_hour)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    const gint64 minute = 60 * PM_SECOND;
    for (int i = 0; i < 100; i++) {
        assert_in_range(pm_upload_delay(random, minute, 1, 2 * minute), 2 * minute, 3 * minute);
        assert_in_range(pm_upload_delay(random, minute, 1, 999 * minute), 60 * minute, 90 * minute);
        assert_in_range(pm_upload_delay(random, minute, 5000, PM_SECOND), 4 * minute, 12 * minute);
    }
}
