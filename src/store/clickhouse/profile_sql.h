/* Plans the query for a profile, and puts it together from the files of share/clickhouse. */
#pragma once

#include "profile/selector.h"
#include "store/clickhouse/session.h"

typedef struct {
    PmId service;
    PmId last_sampled_process; /* no sampled process has a higher ID */
    gint64 processes, hosts;
    gboolean is_lean;
} PmChAggregate;

typedef struct {
    GHashTable *aggregates; /* PmChAggregate, by its service as a pointer */
    int figures;            /* how many heap figures to add up; an unknown one takes time too */
    gboolean has_mixed;     /* a capture may have both wanted samples and others */
    GArray *lifetimes;      /* PmLifetime, for a heap profile; else empty */
    guint replacements;
    gint64 last_stored_us; /* later captures are left out, but for a heap profile */
} PmChPlan;

/* What the first integer of a row says. */
typedef enum {
    PM_CH_ROW_SERVICE,
    PM_CH_ROW_PROCESS,
    PM_CH_ROW_CLUSTER,
    PM_CH_ROW_CELLS
} PmChRowKind;

/*
 * Finds out what lets the profile's query do no more than it must. Captures that arrive later may
 * prove it wrong. The plan needs its deinit also after a failure.
 */
gboolean pm_ch_plan(PmChSession *session, const PmSelector *selector, const PmQuery *query,
                    PmChPlan *plan, GError **error);

void pm_ch_plan_deinit(PmChPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChPlan, pm_ch_plan_deinit)

/* It is one query so that its parts see nearly the same captures. */
GString *pm_ch_profile_query(const PmSelector *selector, const PmQuery *query,
                             const PmChPlan *plan);
