/* What is found out before a profile is asked for, so that its query does no more than it must. */
#pragma once

#include "profile/selector.h"
#include "store/clickhouse/fan_out.h"

typedef struct {
    PmId service;
    PmId last_sampled_process; /* no sampled process has a higher ID */
    gint64 processes, hosts;
    gboolean is_lean;
} PmAggregatePlan;

typedef struct {
    GHashTable *aggregates; /* PmAggregatePlan, by its service as a pointer */
    int figures;            /* how many heap figures to add up; an unknown one takes time too */
    gboolean has_mixed;     /* a capture may have both wanted samples and others */
} PmChPlan;

/* Captures that arrive later may prove it wrong. The plan needs its deinit also after a failure. */
gboolean pm_ch_plan(PmFanOut *fan_out, const PmSelector *selector, const PmQuery *query,
                    PmChPlan *plan, GError **error);

void pm_ch_plan_deinit(PmChPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChPlan, pm_ch_plan_deinit)
