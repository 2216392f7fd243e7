/* What is found out before a profile is asked for, so that its query does no more than it must. */
#pragma once

#include "store/clickhouse/fan_out.h"
#include "store/clickhouse/profile_sql.h"

/* Captures that arrive later may prove it wrong. The plan needs its deinit also after a failure. */
gboolean pm_ch_plan(PmChFanOut *fan_out, const PmSelector *selector, const PmQuery *query,
                    PmChPlan *plan, GError **error);

void pm_ch_plan_deinit(PmChPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChPlan, pm_ch_plan_deinit)
