/* The scaling of samples to the kernel's CPU time, over seeded histories whose truth is known. */
#include "accounting/meter.h"
#include "base/clock.h"
#include "units.h"

#include <math.h>

enum { THREADS = 3 };

typedef struct {
    double load[THREADS], hidden_load; /* in cores; the latter is of threads that no capture sees */
    double given[THREADS], unsampled, used;
} History;

static PmCounters *counters_at(const History *history, double time)
{
    PmCounters *counters = g_new(PmCounters, 1);
    *counters =
        (PmCounters){(gint64)(time * PM_SECOND), (gint64)(time * history->hidden_load * PM_SECOND),
                     .experiments = g_strdup(""),
                     .threads = g_array_new(FALSE, FALSE, sizeof(PmThreadCounters))};
    for (int i = 0; i < THREADS; i++) {
        PmThreadCounters thread = {i + 1, (gint64)(time * history->load[i] * PM_SECOND)};
        counters->cpu += thread.cpu;
        g_array_append_val(counters->threads, thread);
    }
    return counters;
}

/* As the daemon does: one capture a wake, at exponential gaps of a minute. */
static void wake_often(History *history, int wakes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmOrigin) origin = pm_origin_create(1, 1, "service", NULL);
    g_autofree char *state = g_strdup("");
    double time = 0;
    for (int wake = 0; wake < wakes; wake++) {
        time += (double)pm_exponential_gap(random, 60 * PM_SECOND) / PM_SECOND;
        g_autoptr(PmCapture) capture = pm_capture_create(origin);
        capture->period = 60 * PM_SECOND;
        for (int i = 0; i < THREADS; i++) {
            PmSample sample = {i + 1, pm_pool_text(pool, "worker"),
                               g_rand_double(random) < history->load[i] ? PM_STATE_RUNNING
                                                                        : PM_STATE_SLEEPING,
                               pm_pool_text(pool, ""), .count = 1};
            g_array_append_val(capture->samples, sample);
        }
        g_autofree char *before = state;
        state = pm_meter_resume(before, capture, counters_at(history, time), pool);
        for (guint i = 0; i < capture->samples->len; i++) {
            const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
            *(sample->count > 0 ? &history->given[i] : &history->unsampled) += sample->cpu;
        }
        history->used += pm_usage_of_rows(capture->usage).figure[PM_USAGE_CPU];
    }
    history->used /= time;
    history->unsampled /= time;
    for (int i = 0; i < THREADS; i++)
        history->given[i] /= time;
}

TEST(a_thread_that_never_rests_takes_none_of_its_siblings_time)
{
    History history = {{1, 0.5, 0.1}};
    wake_often(&history, 10000);
    assert_float_equal(history.used, 1.6, 0.002);
    assert_float_equal(history.given[0] + history.given[1] + history.given[2], 1.6, 0.01);
    for (int i = 0; i < THREADS; i++)
        assert_float_equal(history.given[i], history.load[i], 0.02);
}

TEST(the_time_of_a_mostly_idle_process_waits_for_its_next_sample)
{
    History history = {{0.05}};
    wake_often(&history, 10000);
    assert_float_equal(history.given[0], 0.05, 0.002);
    assert_float_equal(history.unsampled, 0, 0.001);
}

TEST(threads_that_no_capture_sees_are_unsampled_and_not_put_on_the_others)
{
    History history = {{0.2}, 0.7};
    wake_often(&history, 2000);
    assert_float_equal(history.given[0], 0.2, 0.01);
    assert_float_equal(history.unsampled, 0.7, 0.01);
}
