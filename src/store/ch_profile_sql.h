/* Puts the queries for a profile together from the files of share/clickhouse. */
#pragma once

#include "profile/selector.h"

/* What the first integer of a row says. */
typedef enum { PM_ROW_SERVICE, PM_ROW_PROCESS, PM_ROW_CLUSTER, PM_ROW_CELLS } PmRowKind;

typedef struct {
    PmId service;
    gint64 processes;
    PmId last_witness; /* no witness has a higher ID */
    gint64 hosts;
    gint64 figures; /* the most heap figures in a capture */
    gboolean is_lean;
} PmCrowdPlan;

/* Its rows have the first five fields of a PmCrowdPlan, for each service. */
GString *pm_ch_plan_query(const PmSelector *selector, const PmQuery *query);

/*
 * `crowds` holds PmCrowdPlan. It is one query so that its parts see nearly the same captures. It
 * adds up only the first `figures` heap figures, since each takes time even where it is unknown.
 */
GString *pm_ch_profile_query(const PmSelector *selector, const PmQuery *query, const GArray *crowds,
                             int figures);
