#include "sampler/gaps.h"

#include "base/clock.h"

/* Setting the next timer is work too. */
#define ARMING_TIME (60 * PM_MICROSECOND)

/* The dead time settles where one wake in this many is longer. */
enum { OVERRUN_ODDS = 30, GROWTH_STEPS = 10, CATCH_UP_GAPS = 8, STAND_IN_GAPS = 16 };

/* The end of a gap is slept by the tracer, which heeds no signal meanwhile. This is its mean. */
#define MOST_TRACER_SLEEP (10 * PM_MILLISECOND)

void pm_gaps_init(PmGaps *gaps, const PmTracer *tracer)
{
    *gaps = (PmGaps){g_rand_new(), tracer, .delay.ended_at = pm_now()};
}

void pm_gaps_deinit(PmGaps *gaps)
{
    g_rand_free(gaps->random);
}

gint64 pm_gaps_draw(PmGaps *gaps, gint64 wanted_period)
{
    gint64 period = gaps->period = MAX(wanted_period, gaps->dead_time + gaps->dead_time / 2);
    gint64 missed = MAX(gaps->lateness / period - CATCH_UP_GAPS / 2, 0);
    gaps->missed += (guint64)missed;
    gaps->lateness -= missed * period;
    gaps->unsampled += missed * period;
    gint64 extra = MIN(gaps->unsampled / STAND_IN_GAPS, 2 * period);
    gaps->unsampled -= extra;
    gaps->stands_for = period + extra;
    gint64 mean = period - gaps->dead_time;
    gint64 shortening = MIN(gaps->lateness / CATCH_UP_GAPS, mean / 2);
    gaps->lateness -= shortening;
    mean -= shortening;
    gint64 in_tracer = MIN(mean, MOST_TRACER_SLEEP);
    gint64 due = gaps->delay.ended_at + pm_exponential_gap(gaps->random, mean - in_tracer);
    gaps->delay = (PmPreemptDelay){in_tracer, .not_before = due + gaps->dead_time};
    gaps->waited = pm_tracer_waited(gaps->tracer);
    return due;
}

void pm_gaps_note_wake(PmGaps *gaps)
{
    const PmPreemptDelay *delay = &gaps->delay;
    /* Waits for threads that were not running are no work. */
    gint64 work = pm_now() - delay->ended_at - (pm_tracer_waited(gaps->tracer) - gaps->waited);
    gint64 dead_time = MAX(gaps->dead_time, 2 * ARMING_TIME), step = dead_time / GROWTH_STEPS;
    gaps->dead_time = dead_time + (work + ARMING_TIME > dead_time ? step : -step / OVERRUN_ODDS);
    gaps->lateness += MAX(delay->ended_at - delay->not_before - delay->drawn, 0);
}
