/* PmBackend's queries, on all of `shards`. */
#pragma once

#include "base/clock.h"
#include "store/backend.h"
#include "store/clickhouse/shard.h"

#define PM_CH_READ_LIMIT (240 * PM_SECOND)

PmProfile *pm_ch_profile(PmChShard *shards, const PmSelector *selector, const PmQuery *query,
                         PmPool *pool, GError **error);
PmHistory *pm_ch_history(PmChShard *shards, const PmSelector *selector, guint top, PmPool *pool,
                         GError **error);
GArray *pm_ch_experiments(PmChShard *shards, const PmTimeRange *range, PmPool *pool,
                          GError **error);
json_t *pm_ch_labels(PmChShard *shards, const PmTimeRange *range, GError **error);
