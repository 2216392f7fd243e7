#include "store/clickhouse/session.h"

#include "base/cancel.h"
#include "base/error.h"
#include "store/clickhouse/marks.h"
#include "store/clickhouse/schema.h"

PmChSession pm_ch_session_open(PmBackend *backend, gint64 time_limit)
{
    PmChStore *store = (PmChStore *)backend;
    return (PmChSession){
        store, pm_ch_connect(&store->servers[g_atomic_int_get(&store->preferred)], time_limit),
        pm_ch_random_id()};
}

void pm_ch_session_close(PmChSession *session)
{
    pm_ch_disconnect(&session->link);
}

gboolean pm_ch_session_prepare(PmChStore *store, PmChLink *link, GError **error)
{
    const gint64 time_limit = 20 * PM_SECOND;
    if (g_atomic_int_get(&link->server->is_prepared))
        return TRUE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->preparing);
    if (g_atomic_int_get(&link->server->is_prepared))
        return TRUE;
    g_auto(PmChLink) own = pm_ch_connect(link->server, time_limit);
    gboolean done = store->place.cluster ? pm_ch_prepare_cluster(&own, &store->id, error)
                                         : pm_ch_prepare_server(&own, &store->id, error);
    g_atomic_int_set(&link->server->is_prepared, done);
    return done;
}

typedef gboolean Attempt(PmChSession *session, void *data, GError **error);

/* A cluster may have gained a shard, or this server lost its tables. A single server gets no new
 * ones. */
static gboolean try_server(PmChSession *session, Attempt *attempt, void *data, GError **error)
{
    PmChLink *link = &session->link;
    for (int tries = session->store->place.cluster ? 2 : 1;;) {
        g_autoptr(GError) problem = NULL;
        link->code = 0;
        if (!pm_ch_session_prepare(session->store, link, error))
            return FALSE;
        if (attempt(session, data, &problem))
            return TRUE;
        gboolean may_pass = pm_error_is(problem, PM_ERROR_UNAVAILABLE) &&
                            link->code != PM_CH_TIMEOUT && !pm_is_cancelled();
        if (!session->store->place.cluster &&
            (link->code == PM_CH_UNKNOWN_TABLE || link->code == PM_CH_UNKNOWN_DATABASE))
            return pm_ch_marks_fail_as_other(link, error);
        if (--tries == 0 || !may_pass) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return FALSE;
        }
        g_atomic_int_set(&link->server->is_prepared, FALSE);
    }
}

/* The first failure is reported, since that is of the server which worked last. */
static gboolean try_each(PmChSession *session, Attempt *attempt, void *data, GError **error)
{
    PmChStore *store = session->store;
    g_autoptr(GError) first = NULL;
    for (guint tried = 1;; tried++) {
        g_autoptr(GError) problem = NULL;
        guint index = (guint)(session->link.server - store->servers);
        if (try_server(session, attempt, data, &problem)) {
            g_atomic_int_set(&store->preferred, (int)index);
            return TRUE;
        }
        gboolean is_final = pm_error_is(problem, PM_ERROR_LIMIT) ||
                            session->link.code == PM_CH_TIMEOUT ||
                            session->link.code == PM_CH_TOO_LARGE_TO_DROP || pm_is_cancelled();
        if (!first)
            first = g_steal_pointer(&problem);
        if (is_final || tried == store->count)
            break;
        pm_ch_disconnect(&session->link);
        session->link =
            pm_ch_connect(&store->servers[(index + 1) % store->count], session->link.time_limit);
    }
    /* At a later time than the start, a store that is wrong is no fault of the request's. */
    if (pm_error_is(first, PM_ERROR_FAILED))
        first->code = PM_ERROR_UNAVAILABLE;
    g_propagate_error(error, g_steal_pointer(&first));
    return FALSE;
}

typedef struct {
    const char *query;
    GString *answer;
} Fetch;

static gboolean attempt_fetch(PmChSession *session, void *data, GError **error)
{
    Fetch *fetch = data;
    g_autoptr(GString) answer = pm_ch_fetch(&session->link, fetch->query, error);
    g_auto(PmChMarks) marks = {session->tag};
    if (!answer || !pm_ch_take(&session->link, answer, pm_ch_marks_take, &marks, error) ||
        !pm_ch_marks_check(&marks, &session->link, session->store->id, error))
        return FALSE;
    fetch->answer = g_steal_pointer(&answer);
    return TRUE;
}

GString *pm_ch_session_fetch(PmChSession *session, const char *query, GError **error)
{
    g_autofree char *of_marks = pm_ch_marks_query(&session->store->place, "shard", session->tag);
    g_autofree char *both = g_strconcat(query, "\nUNION ALL ", of_marks, NULL);
    Fetch fetch = {both};
    try_each(session, attempt_fetch, &fetch, error);
    return fetch.answer;
}

typedef struct {
    gint64 tag;
    PmChTaker take;
    void *data;
} Filter;

static void take_unless_mark(const PmChRow *row, void *data)
{
    const Filter *filter = data;
    if (pm_ch_integer(row, 0) != filter->tag)
        filter->take(row, filter->data);
}

gboolean pm_ch_session_take(const PmChSession *session, const GString *answer, PmChTaker take,
                            void *data, GError **error)
{
    return pm_ch_take(&session->link, answer, take_unless_mark, &(Filter){session->tag, take, data},
                      error);
}

gboolean pm_ch_session_ask(PmChSession *session, const char *query, PmChTaker take, void *data,
                           GError **error)
{
    g_autoptr(GString) answer = pm_ch_session_fetch(session, query, error);
    return answer && pm_ch_session_take(session, answer, take, data, error);
}

typedef struct {
    const char *into;
    const GString *rows;
} Insert;

static gboolean attempt_insert(PmChSession *session, void *data, GError **error)
{
    const Insert *insert = data;
    return pm_ch_insert(&session->link, insert->into, insert->rows, error);
}

gboolean pm_ch_session_insert(PmChSession *session, const char *into, const GString *rows,
                              GError **error)
{
    return rows->len == 0 || try_each(session, attempt_insert, &(Insert){into, rows}, error);
}

static gboolean attempt_run(PmChSession *session, void *statement, GError **error)
{
    return pm_ch_run(&session->link, statement, error);
}

gboolean pm_ch_session_alter(PmChSession *session, const char *table, const char *change,
                             GError **error)
{
    g_autofree char *statement = pm_ch_alteration(&session->store->place, table, change);
    return try_each(session, attempt_run, statement, error);
}
