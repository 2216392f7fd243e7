#pragma once

#include "profile/selector.h"
#include "store/clickhouse/session.h"

/*
 * Adds to `stacks` a PmStack for each of the `ids`, which captures in the range use. The keys of
 * both tables are IDs, as pointers.
 */
gboolean pm_ch_load_stacks(PmChSession *session, GHashTable *ids, PmTimeRange range, PmPool *pool,
                           GHashTable *stacks, GError **error);
