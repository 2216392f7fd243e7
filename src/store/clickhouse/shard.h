/* One ClickHouse server, over HTTP. Any thread may call these. */
#pragma once

#include "net/http_client.h"
#include "store/clickhouse/rows.h"

typedef struct {
    const char *url, *database;
    PmHttpSettings access;   /* its time limit is not used */
    guint number, count;     /* it is number 1 to `count` */
    gint is_prepared;        /* atomic */
    struct PmChKnown *known; /* for the one thread that adds */
} PmChShard;

/* A connection to a shard, for one thread. */
typedef struct {
    PmChShard *shard;
    PmHttp *http;
    gint64 time_limit;
    gboolean is_outside; /* of the database, which may not exist yet */
} PmChLink;

PmChLink pm_ch_connect(PmChShard *shard, gint64 time_limit);
void pm_ch_disconnect(PmChLink *link);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChLink, pm_ch_disconnect)

/*
 * These fail with PM_ERROR_DENIED if the user may not, PM_ERROR_LIMIT if a SELECT needs more than
 * the server allows, and else PM_ERROR_UNAVAILABLE. So no failure is put down to a batch.
 */
gboolean pm_ch_run(const PmChLink *link, const char *statement, GError **error);
gboolean pm_ch_insert(const PmChLink *link, const char *table, const GString *rows, GError **error);
GString *pm_ch_fetch(const PmChLink *link, const char *query, GError **error);
gboolean pm_ch_select(const PmChLink *link, const char *query, PmChTaker take, void *data,
                      GError **error);

/* Reads what pm_ch_fetch gave. */
gboolean pm_ch_take(const PmChLink *link, const GString *answer, PmChTaker take, void *data,
                    GError **error);

/* Fails with PM_ERROR_UNAVAILABLE, naming the shard. */
gboolean pm_ch_fail(const PmChLink *link, GError **error, const char *problem);

/* Calls `work` for the indexes below `count`, side by side. The first failure is reported. */
gboolean pm_ch_in_parallel(guint count, gboolean (*work)(guint index, void *data, GError **error),
                           void *data, GError **error);
