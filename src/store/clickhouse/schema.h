#pragma once

#include "store/clickhouse/shard.h"

/*
 * Brings the shard's schema up to date, unless that has been done. One that is newer, or has
 * another place among the shards, fails with PM_ERROR_FAILED and is left untouched.
 */
gboolean pm_ch_prepare(PmChLink *link, GError **error);

/* Drops the days that ended before `horizon_us`. */
gboolean pm_ch_prune(PmChLink *link, gint64 horizon_us, GError **error);
