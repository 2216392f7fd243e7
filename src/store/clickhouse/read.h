/* PmBackend's operations, on all shards. */
#pragma once

#include "base/clock.h"
#include "store/backend.h"
#include "store/clickhouse/shard.h"

#define PM_CH_READ_LIMIT (240 * PM_SECOND)

typedef struct {
    PmBackend backend;
    PmChShard *shards;
    GStringChunk *texts; /* of the shards */
} PmChBackend;

static inline PmChShard *pm_ch_shards(PmBackend *backend)
{
    return ((PmChBackend *)backend)->shards;
}

/* A shard that fails fails only the uploads that have captures for it. */
void pm_ch_add(PmBackend *backend, const GPtrArray *intakes);

PmProfile *pm_ch_profile(PmBackend *backend, const PmSelector *selector, const PmQuery *query,
                         PmPool *pool, GError **error);
PmHistory *pm_ch_history(PmBackend *backend, const PmSelector *selector, guint top, PmPool *pool,
                         GError **error);
GArray *pm_ch_experiments(PmBackend *backend, const PmTimeRange *range, PmPool *pool,
                          GError **error);
json_t *pm_ch_labels(PmBackend *backend, const PmTimeRange *range, GError **error);
