#pragma once

#include "store/backend.h"
#include "store/clickhouse/shard.h"

/* As PmBackend's `add`. A shard that fails fails only the uploads that have captures for it. */
void pm_ch_add(PmChShard *shards, const GPtrArray *intakes);
