/* One ClickHouse server, over HTTP. Any thread may call these. */
#pragma once

#include "net/http_client.h"
#include "store/clickhouse/rows.h"

/* What all entry points to one store have in common. */
typedef struct {
    const char *database;
    const char *cluster;   /* NULL for a single server */
    PmHttpSettings access; /* its time limit is not used */
} PmChPlace;

typedef struct {
    const PmChPlace *place;
    const char *url;
    const char *settings; /* atomic, and interned: see pm_ch_pin_settings */
    gint is_prepared;     /* atomic */
} PmChServer;

/* A connection, for one thread. */
typedef struct {
    PmChServer *server;
    PmHttp *http;
    gint64 time_limit;
    gboolean is_outside; /* see pm_ch_outside */
    long code;           /* ClickHouse's own, of the last failure; else 0 */
} PmChLink;

enum {
    PM_CH_UNKNOWN_TABLE = 60,
    PM_CH_UNKNOWN_DATABASE = 81,
    PM_CH_TIMEOUT = 159,
    PM_CH_QUORUM_IS_BUSY = 286,
    PM_CH_TOO_LARGE_TO_DROP = 359,
};

PmChLink pm_ch_connect(PmChServer *server, gint64 time_limit);
void pm_ch_disconnect(PmChLink *link);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChLink, pm_ch_disconnect)

/* For statements that must not need the database, which may not exist yet. It borrows the link's
 * connection. */
PmChLink pm_ch_outside(const PmChLink *link);

/*
 * From now on, each statement overrides those of the server's settings with which an answer could
 * be partial, or an insert return early. It asks which of them this version has.
 */
gboolean pm_ch_pin_settings(PmChLink *link, GError **error);

/*
 * These fail with PM_ERROR_DENIED if the user may not, PM_ERROR_LIMIT if a SELECT needs more than
 * the server allows, and else PM_ERROR_UNAVAILABLE. So no failure is put down to a batch.
 * `into` is a table with the list of its columns.
 */
gboolean pm_ch_run(PmChLink *link, const char *statement, GError **error);
gboolean pm_ch_insert(PmChLink *link, const char *into, const GString *rows, GError **error);
GString *pm_ch_fetch(PmChLink *link, const char *query, GError **error);
gboolean pm_ch_select(PmChLink *link, const char *query, PmChTaker take, void *data,
                      GError **error);

/* `rows` is what follows FROM. */
gboolean pm_ch_count(PmChLink *link, const char *rows, gint64 *count, GError **error);

/* Reads what pm_ch_fetch gave. */
gboolean pm_ch_take(const PmChLink *link, const GString *answer, PmChTaker take, void *data,
                    GError **error);

/* Fails with PM_ERROR_UNAVAILABLE, naming the server. */
gboolean pm_ch_fail(const PmChLink *link, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
