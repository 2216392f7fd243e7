#include "daemon/spending.h"

#include "base/clock.h"
#include "daemon/cpu_use.h"

#include <sys/resource.h>

enum { HORIZON_INTERVALS = 4 };

void pm_spending_init(PmSpending *spending, PmGapsInForce *gaps)
{
    *spending = (PmSpending){.own_cpu_time = pm_cpu_time(RUSAGE_SELF), .gaps = gaps};
    pm_budget_init(&spending->budget, 1, TRUE, pm_now());
}

void pm_spending_note_wake(PmSpending *spending, PmContainerSchedule *entry,
                           const PmJobReport *report, gint64 cpu_time)
{
    PmAllotment *allotment = &entry->allotment;
    gint64 cost = MAX(cpu_time, report->pause),
           in_bursts = (gint64)(report->counters.instants - report->counters.captures);
    pm_budget_charge_wake(&spending->budget, cost, pm_now());
    pm_cost_note(&allotment->wake,
                 MAX(cost - report->gdb_cost - report->burst_cost, PM_MILLISECOND));
    if (report->gdb_cost > 0)
        pm_cost_note(&allotment->gdb, report->gdb_cost);
    if (in_bursts > 0)
        pm_cost_note(&allotment->instant, report->burst_cost / in_bursts);
    /* A container's is known from the search. */
    if (!entry->container)
        allotment->cores = report->cores;
}

void pm_spending_plan(PmSpending *spending, const PmDaemonSettings *settings,
                      const GPtrArray *schedules)
{
    PmBudget *budget = &spending->budget;
    gint64 own = pm_cpu_time(RUSAGE_SELF);
    budget->limit = settings->max_overhead;
    budget->horizon = MAX(PM_BUDGET_HORIZON, HORIZON_INTERVALS * settings->interval);
    pm_budget_charge_other(budget, own - spending->own_cpu_time, pm_now());
    spending->own_cpu_time = own;

    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (guint i = 0; i < schedules->len; i++) {
        PmContainerSchedule *entry = schedules->pdata[i];
        if (entry->state == PM_SCHEDULE_ACTIVE)
            g_ptr_array_add(all, &entry->allotment);
    }
    pm_allot(all, &(PmAllotmentRules){
                      pm_budget_rate(budget), settings->interval, pm_daemon_longest_burst(settings),
                      pm_daemon_takes_turns_with_gdb(settings), settings->max_overhead});

    const PmAllotment none = {0}, *rarest[] = {&none, &none};
    for (guint i = 0; i < all->len; i++) {
        const PmAllotment *each = all->pdata[i],
                          **of_its_kind = &rarest[each->cores < PM_BUSY_CORES];
        *of_its_kind = each->period > (*of_its_kind)->period ? each : *of_its_kind;
    }
    *spending->gaps = (PmGapsInForce){rarest[0]->period, rarest[1]->period};
    const PmAllotment *told = rarest[rarest[0] == &none];
    pm_budget_explain(budget, settings->interval, told->period, told->wake_cost);
}
