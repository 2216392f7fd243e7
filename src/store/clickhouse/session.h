/*
 * One thread's use of the store, through whichever entry point works. Each answer comes with the
 * store's marks, in the same query, and is given only if they show it to be of the whole store.
 */
#pragma once

#include "base/clock.h"
#include "store/backend.h"
#include "store/clickhouse/link.h"

#define PM_CH_READ_LIMIT (240 * PM_SECOND)

typedef struct {
    PmBackend backend;
    PmChPlace place;
    PmChServer *servers;
    guint count;
    gint preferred;          /* atomic: the one that worked last */
    GMutex preparing;        /* for `id` too, which is set before any other thread comes */
    PmId id;                 /* one of the store's marks has it */
    struct PmChKnown *known; /* for the one thread that adds */
    GStringChunk *texts;
} PmChStore;

typedef struct {
    PmChStore *store;
    PmChLink link;
    gint64 tag; /* the first integer of the rows of marks, which no uploader can know */
} PmChSession;

PmChSession pm_ch_session_open(PmBackend *backend, gint64 time_limit);
void pm_ch_session_close(PmChSession *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChSession, pm_ch_session_close)

/* Makes the tables if they are not there, unless that has been seen to. */
gboolean pm_ch_session_prepare(PmChStore *store, PmChLink *link, GError **error);

/* They fail as those of link.h do. */
GString *pm_ch_session_fetch(PmChSession *session, const char *query, GError **error);
gboolean pm_ch_session_take(const PmChSession *session, const GString *answer, PmChTaker take,
                            void *data, GError **error);
gboolean pm_ch_session_ask(PmChSession *session, const char *query, PmChTaker take, void *data,
                           GError **error);

/* On a cluster, it returns once two replicas have each row. Some may then be stored twice. */
gboolean pm_ch_session_insert(PmChSession *session, const char *into, const GString *rows,
                              GError **error);

/* ALTER TABLE, of the tables that hold the rows of that one. */
gboolean pm_ch_session_alter(PmChSession *session, const char *table, const char *change,
                             GError **error);
