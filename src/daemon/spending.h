/* What the daemon has spent, and what each of its schedules may spend. */
#pragma once

#include "daemon/container_schedule.h"
#include "daemon/settings.h"

/* The longest mean gap between the wakes of a busy container, and of an idle one; 0 for none. */
typedef struct {
    gint64 busy, idle;
} PmGapsInForce;

typedef struct {
    PmBudget budget;
    gint64 own_cpu_time; /* of the daemon's own process, as far as it has been charged */
    PmGapsInForce *gaps;
} PmSpending;

void pm_spending_init(PmSpending *spending, PmGapsInForce *gaps);

/* For a wake that has captured something, or tried to. `cpu_time` is the job's. */
void pm_spending_note_wake(PmSpending *spending, PmContainerSchedule *entry,
                           const PmJobReport *report, gint64 cpu_time);

/* Gives each active schedule its allotment. */
void pm_spending_plan(PmSpending *spending, const PmDaemonSettings *settings,
                      const GPtrArray *schedules);
