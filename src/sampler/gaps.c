#include "sampler/gaps.h"

#include "base/clock.h"

/* Setting the next timer is work too. */
#define ARMING_TIME (60 * PM_MICROSECOND)

/* The dead time settles where one wake in this many is longer. */
enum { OVERRUN_ODDS = 30, GROWTH_STEPS = 10, CATCH_UP_GAPS = 8 };

PmGap pm_gaps_next(PmGaps *gaps, gint64 wanted_period)
{
    gint64 period = MAX(wanted_period, gaps->dead_time + gaps->dead_time / 2);
    gint64 missed = MAX(gaps->lateness / period - CATCH_UP_GAPS / 2, 0);
    gaps->missed += (guint64)missed;
    gaps->lateness -= missed * period;
    gint64 mean = period - gaps->dead_time;
    gint64 shortening = MIN(gaps->lateness / CATCH_UP_GAPS, mean / 2);
    gaps->lateness -= shortening;
    return (PmGap){period, mean - shortening};
}

void pm_gaps_note_wake(PmGaps *gaps, gint64 work, gint64 lateness)
{
    gint64 dead_time = MAX(gaps->dead_time, 2 * ARMING_TIME), step = dead_time / GROWTH_STEPS;
    gaps->dead_time = dead_time + (work + ARMING_TIME > dead_time ? step : -step / OVERRUN_ODDS);
    gaps->lateness += MAX(lateness, 0);
}
