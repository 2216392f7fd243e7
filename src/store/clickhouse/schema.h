/* Making and migrating the tables. A store that is newer or foreign fails, and is left untouched.
 */
#pragma once

#include "store/clickhouse/marks.h"

/* Both set `*store` to the store's ID if it is 0, and else make sure that it is that one. */
gboolean pm_ch_prepare_server(PmChLink *link, PmId *store, GError **error);

/* It also takes in new shards, and gives its tables to a new replica. */
gboolean pm_ch_prepare_cluster(PmChLink *link, PmId *store, GError **error);

/* Of a single server, whatever its version: the highest of each number. It fails for a newer one.
 */
gboolean pm_ch_read_last_mark(PmChLink *link, PmChMark *mark, GError **error);

/* The statement that makes a change to all tables which hold the rows of that one. */
char *pm_ch_alteration(const PmChPlace *place, const char *table, const char *change);

/* For those two: how many of the tables that `condition` describes the database has. */
gboolean pm_ch_count_tables(PmChLink *link, const char *condition, gint64 *count, GError **error);

/* Likewise: sets fsync on all tables, where the server has that and they lack it. */
gboolean pm_ch_make_durable(PmChLink *link, GError **error);
