/* One query, put to all shards at once. */
#pragma once

#include "store/clickhouse/shard.h"

typedef struct {
    guint count;
    PmChLink *links;
    GString **answers; /* to the last query */
    const char *query;
} PmChFanOut;

PmChFanOut pm_ch_fan_out_connect(PmChShard *shards);
void pm_ch_fan_out_deinit(PmChFanOut *fan_out);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChFanOut, pm_ch_fan_out_deinit)

/* Fails unless every shard answers. Then `take`, if not NULL, gets the rows of each in turn. */
gboolean pm_ch_fan_out_ask(PmChFanOut *fan_out, const char *query, PmChTaker take, void *data,
                           GError **error);

/* Reads the last answers, again if need be. */
gboolean pm_ch_fan_out_take(const PmChFanOut *fan_out, PmChTaker take, void *data, GError **error);
