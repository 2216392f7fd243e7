/*
 * The table `shard`, which tells a whole store from a part of it, and from another.
 *
 * Each shard has a mark with its number and the count of shards. When that count changes, each
 * first gets a mark of version 0, then the new shards get their tables, and then each gets a mark
 * with the version. So once any of the latter is there, a shard without a mark has been lost.
 */
#pragma once

#include "profile/id.h"
#include "store/clickhouse/link.h"

enum { PM_CH_VERSION = 2, PM_CH_MOST_SHARDS = 1024 };

#define PM_CH_IMPORT_FIX                                                                           \
    "Fix: stop the collectors, and copy the store once with 'pmprof-collector --clickhouse "       \
    "NEW_URL "                                                                                     \
    "[--clickhouse-cluster NAME] --clickhouse-database NEW --clickhouse-import URL ...', giving "  \
    "each old shard's URL."

typedef struct {
    gint64 version, number, shards;
    PmId store;
} PmChMark;

typedef struct {
    gint64 tag;        /* of the rows to take */
    gint64 configured; /* how many shards the server knows of */
    GArray *all;       /* PmChMark; NULL for none */
} PmChMarks;

void pm_ch_marks_deinit(PmChMarks *marks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChMarks, pm_ch_marks_deinit)

PmId pm_ch_random_id(void);

/* Selects the marks of `table`, for pm_ch_marks_take. */
char *pm_ch_marks_query(const PmChPlace *place, const char *table, gint64 tag);
void pm_ch_marks_take(const PmChRow *row, void *marks);
gboolean pm_ch_marks_read(PmChLink *link, const char *table, PmChMarks *marks, GError **error);

/* The last count of shards that all have been told; 0 for a new store. */
gint64 pm_ch_marks_established(const PmChMarks *marks);

/* Of any mark; 0 if none has one. */
PmId pm_ch_marks_store(const PmChMarks *marks);

/* Fails if they are not of that store, which may be 0 for any, or if a shard is missing. */
gboolean pm_ch_marks_check_kept(const PmChMarks *marks, const PmChLink *link, PmId store,
                                GError **error);

/* Also if the server has a shard that the store has not yet taken in. */
gboolean pm_ch_marks_check(const PmChMarks *marks, const PmChLink *link, PmId store,
                           GError **error);

gboolean pm_ch_marks_fail_as_other(const PmChLink *link, GError **error);
gboolean pm_ch_marks_fail_as_newer(const PmChLink *link, gint64 version, GError **error);
