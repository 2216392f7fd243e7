/* Puts the queries for a profile together from the files of share/clickhouse. */
#pragma once

#include "store/clickhouse/plan.h"

/* What the first integer of a row says. */
typedef enum { PM_ROW_SERVICE, PM_ROW_PROCESS, PM_ROW_CLUSTER, PM_ROW_CELLS } PmRowKind;

/* For pm_ch_plan. */
GString *pm_ch_plan_query(const PmSelector *selector, const PmQuery *query);

/* It is one query so that its parts see nearly the same captures. */
GString *pm_ch_profile_query(const PmSelector *selector, const PmQuery *query,
                             const PmChPlan *plan);
