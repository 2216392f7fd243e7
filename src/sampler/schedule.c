#include "sampler/schedule.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A debt is paid off over this many wakes, if those take longer than the horizon. */
enum { HORIZON_WAKES = 8, LATE_PERIODS = 2 };

void pm_budget_init(PmBudget *budget, double limit, gboolean ignores_first, gint64 now)
{
    *budget = (PmBudget){.limit = limit,
                         .wakes = ignores_first ? 1 : 0,
                         .horizon = PM_BUDGET_HORIZON,
                         .settled_at = now,
                         .affordable_at = now};
}

static int compare_costs(const void *a, const void *b)
{
    return PM_COMPARE(*(const gint64 *)a, *(const gint64 *)b);
}

/* The median, since loading one library's symbols should not throttle the wakes that follow. */
static double typical_cost(const PmBudget *budget)
{
    gint64 costs[PM_BUDGET_HISTORY];
    memcpy(costs, budget->recent, sizeof costs);
    qsort(costs, PM_BUDGET_HISTORY, sizeof *costs, compare_costs);
    gint64 median = costs[PM_BUDGET_HISTORY / 2];
    return (double)median;
}

/* What the budget allows within the horizon. */
static double allowance(const PmBudget *budget)
{
    return fmax(budget->limit * (double)budget->horizon, HORIZON_WAKES * typical_cost(budget));
}

void pm_budget_charge_other(PmBudget *budget, gint64 cost, gint64 now)
{
    budget->credit += budget->limit * (double)(now - budget->settled_at) - (double)cost;
    /* A quiet hour does not earn a burst. */
    budget->credit = fmin(budget->credit, allowance(budget) / 4);
    budget->settled_at = now;
    if (budget->credit >= 0)
        budget->one_time = 0;
}

void pm_budget_charge_wake(PmBudget *budget, gint64 cost, gint64 now)
{
    for (guint i = 0; i < PM_BUDGET_HISTORY; i++)
        if (budget->wakes == 0 || i == budget->wakes % PM_BUDGET_HISTORY)
            budget->recent[i] = cost;
    budget->wakes++;
    budget->one_time = fmax(budget->one_time, (double)cost - typical_cost(budget));
    pm_budget_charge_other(budget, cost, now);
}

/* A one-time cost, such as reading debug information, is paid off with a quarter of the budget. */
double pm_budget_rate(const PmBudget *budget)
{
    const double instalment = 0.25, steepness = 3;
    double debt = fmax(-budget->credit, 0) / allowance(budget);
    double lasting = fmax(debt - budget->one_time / allowance(budget), 0);
    return budget->limit * (1 - instalment * fmin(debt, 1)) /
           (1 + lasting + steepness * lasting * lasting);
}

gint64 pm_budget_least_period(const PmBudget *budget)
{
    return (gint64)fmin(typical_cost(budget) / pm_budget_rate(budget), PM_LONGEST_PERIOD);
}

void pm_budget_explain(PmBudget *budget, gint64 wanted, gint64 period, gint64 cost)
{
    enum { WORTH_A_LINE = 4 };
    if (period <= wanted) {
        budget->affordable_at = budget->settled_at;
        return;
    }
    /* A few costly wakes, as when libraries are first read, are over before the line is read. */
    gboolean lasts = budget->settled_at - budget->affordable_at + period >= PM_SECOND;
    if (lasts && period / WORTH_A_LINE > budget->reported_period) {
        budget->reported_period = period;
        pm_log("sampling less often to keep within --max-overhead %g%%: a wake costs %s, so the "
               "mean gap is now %s, not %s. Samples are weighted to match.",
               100 * budget->limit, pm_duration_text(cost).text, pm_duration_text(period).text,
               pm_duration_text(wanted).text);
    }
}

gint64 pm_budget_period(PmBudget *budget, gint64 wanted)
{
    gint64 period = MAX(pm_budget_least_period(budget), wanted);
    pm_budget_explain(budget, wanted, period, (gint64)typical_cost(budget));
    return period;
}

void pm_schedule_advance(PmSchedule *schedule, GRand *random, gint64 period, gint64 now)
{
    /* A little lateness is made up for, so that the mean holds. More would only give a burst. */
    gint64 late = schedule->due == 0 ? 0 : now - schedule->due;
    if (schedule->due == 0 || late > LATE_PERIODS * period)
        schedule->due = now;
    schedule->period = period;
    schedule->due += pm_exponential_gap(random, period);
}
