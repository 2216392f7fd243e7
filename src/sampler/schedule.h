/*
 * When to wake next. Gaps are exponential, so that captures cannot lock on to periodic work and a
 * fleet does not fire together. Their mean grows when captures cost more than the budget allows.
 * A capture is weighted by the mean that was in force, so shares stay right when the rate moves.
 */
#pragma once

#include "base/clock.h"

#define PM_BUDGET_HORIZON (10 * PM_SECOND)

enum { PM_BUDGET_HISTORY = 5 };

/* No sum of a few gaps overflows. */
#define PM_LONGEST_PERIOD 1e16

/* What sampling may cost: a fraction of the time that passes. */
typedef struct {
    double limit;
    gint64 recent[PM_BUDGET_HISTORY]; /* the costs of the last wakes */
    guint wakes;
    double credit;   /* what was allowed less what was spent, in nanoseconds */
    double one_time; /* the most by which one wake passed the usual cost, in the present debt */
    gint64 horizon;  /* over which a debt is paid off, at least */
    gint64 settled_at;
    gint64 affordable_at;   /* when the wanted period was last granted */
    gint64 reported_period; /* the stretched period that the log last gave; 0 if none */
} PmBudget;

/* With `ignores_first`, the first wake fills caches and says nothing about the next. */
void pm_budget_init(PmBudget *budget, double limit, gboolean ignores_first, gint64 now);

/* A wake's cost is the larger of pmprof's CPU time and the longest stop of a thread. */
void pm_budget_charge_wake(PmBudget *budget, gint64 cost, gint64 now);
void pm_budget_charge_other(PmBudget *budget, gint64 cost, gint64 now);

/* What may be spent now: the limit, or less while there is a debt. */
double pm_budget_rate(const PmBudget *budget);

/* The mean gap between wakes: `wanted`, or more if the budget cannot pay for that. */
gint64 pm_budget_period(PmBudget *budget, gint64 wanted);

/* The shortest gap that the budget can pay for. */
gint64 pm_budget_least_period(const PmBudget *budget);

/* Logs why the gap is `period`, if that has been more than `wanted` for a second. */
void pm_budget_explain(PmBudget *budget, gint64 wanted, gint64 period, gint64 cost);

typedef struct {
    gint64 due;
    gint64 period; /* the mean of the gap before `due` */
} PmSchedule;

/* Draws the next wake. A zeroed schedule starts now. */
void pm_schedule_advance(PmSchedule *schedule, GRand *random, gint64 period, gint64 now);
