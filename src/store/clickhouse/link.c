#include "store/clickhouse/link.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "store/clickhouse/sql.h"

#include <stdlib.h>
#include <string.h>

enum { HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, MAX_REASON = 400 };

static const struct {
    const char *name, *value;
    gboolean is_for_cluster;
} pinned[] = {
    {"async_insert", "0"},
    {"wait_for_async_insert", "1"},
    {"read_overflow_mode", "throw"},
    {"result_overflow_mode", "throw"},
    {"timeout_overflow_mode", "throw"},
    {"group_by_overflow_mode", "throw"},
    {"sort_overflow_mode", "throw"},
    {"set_overflow_mode", "throw"},
    {"join_overflow_mode", "throw"},
    {"max_partition_size_to_drop", "0"},
    {"insert_distributed_sync", "1", TRUE},
    {"insert_quorum", "2", TRUE},
    {"insert_quorum_timeout", "10000", TRUE},
    /* A repeated block would be passed over, though its first copy may be on one replica alone. */
    {"insert_deduplicate", "0", TRUE},
    {"skip_unavailable_shards", "0", TRUE},
    /* A replica that is fetching what it lost is not asked. */
    {"max_replica_delay_for_distributed_queries", "2", TRUE},
    {"fallback_to_stale_replicas_for_distributed_queries", "0", TRUE},
    {"distributed_ddl_task_timeout", "15", TRUE},
    {"distributed_ddl_output_mode", "throw", TRUE},
};

PmChLink pm_ch_connect(PmChServer *server, gint64 time_limit)
{
    PmHttpSettings access = server->place->access;
    access.time_limit = time_limit;
    return (PmChLink){server, pm_http_create(server->url, &access), time_limit};
}

PmChLink pm_ch_outside(const PmChLink *link)
{
    return (PmChLink){link->server, link->http, link->time_limit, .is_outside = TRUE};
}

void pm_ch_disconnect(PmChLink *link)
{
    g_clear_pointer(&link->http, pm_http_destroy);
}

gboolean pm_ch_fail(const PmChLink *link, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return pm_fail(error, PM_ERROR_UNAVAILABLE, "ClickHouse at %s: %s", link->server->url, problem);
}

/* The HTTP status says little: nearly every failure is a 500. */
static long own_code_of(const PmHttpAnswer *answer)
{
    const char *text = answer->body->str;
    return g_str_has_prefix(text, "Code: ") ? strtol(text + strlen("Code: "), NULL, 10) : 0;
}

static PmErrorCode code_of(const PmHttpAnswer *answer, gboolean is_select)
{
    switch (own_code_of(answer)) {
    case 164: /* READONLY */
    case 192: /* UNKNOWN_USER */
    case 193: /* WRONG_PASSWORD */
    case 194: /* REQUIRED_PASSWORD */
    case 195: /* IP_ADDRESS_NOT_ALLOWED */
    case 291: /* DATABASE_ACCESS_DENIED */
    case 497: /* ACCESS_DENIED */
    case 516: /* AUTHENTICATION_FAILED */
        return PM_ERROR_DENIED;
    case 158: /* TOO_MANY_ROWS */
    case 241: /* MEMORY_LIMIT_EXCEEDED */
    case 307: /* TOO_MANY_BYTES */
        return is_select ? PM_ERROR_LIMIT : PM_ERROR_UNAVAILABLE;
    default:
        return answer->status == HTTP_UNAUTHORIZED || answer->status == HTTP_FORBIDDEN
                   ? PM_ERROR_DENIED
                   : PM_ERROR_UNAVAILABLE;
    }
}

static GString *send_statement(PmChLink *link, const char *more_settings, const GString *body,
                               gboolean is_select, GError **error)
{
    static const char *const headers[] = {"Content-Type: application/octet-stream",
                                          "Expect:", NULL};
    /* Unless the server waits for the end of a query, a failure can come inside a 200. */
    g_autofree char *path = g_strdup_printf(
        "/?wait_end_of_query=1&max_execution_time=%ld&database=%s%s%s",
        link->time_limit / PM_SECOND, link->is_outside ? "system" : link->server->place->database,
        (const char *)g_atomic_pointer_get(&link->server->settings) ?: "", more_settings);
    link->code = 0;
    g_auto(PmHttpAnswer) answer = {0};
    if (!pm_http_send(link->http, &(PmHttpRequest){path, headers, body}, &answer, error)) {
        g_prefix_error(error, "cannot reach ClickHouse at %s: ", link->server->url);
        return NULL;
    }
    if (answer.status == HTTP_OK)
        return g_steal_pointer(&answer.body);
    link->code = own_code_of(&answer);
    PmErrorCode code = code_of(&answer, is_select);
    pm_fail(error, code, "ClickHouse at %s answered %ld: %.*s%s", link->server->url, answer.status,
            (int)MIN(strcspn(answer.body->str, "\n"), MAX_REASON), answer.body->str,
            code == PM_ERROR_LIMIT    ? "\nFix: select less, with since, until or labels."
            : code == PM_ERROR_DENIED ? "\nFix: check --clickhouse-user, its password and rights."
                                      : "");
    return NULL;
}

gboolean pm_ch_run(PmChLink *link, const char *statement, GError **error)
{
    g_autoptr(GString) body = g_string_new(statement);
    g_autoptr(GString) answer = send_statement(link, "", body, FALSE, error);
    return answer != NULL;
}

/* An old server takes one insert with a quorum at a time. */
gboolean pm_ch_insert(PmChLink *link, const char *into, const GString *rows, GError **error)
{
    enum { TRIES = 20, LONGEST_WAIT_MS = 100 };
    g_autofree char *escaped = g_uri_escape_string(into, NULL, FALSE);
    g_autofree char *query = g_strdup_printf("&query=INSERT+INTO+%s+FORMAT+RowBinary", escaped);
    for (int tries = 1;; tries++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(GString) answer = send_statement(link, query, rows, FALSE, &problem);
        if (answer)
            return TRUE;
        if (link->code != PM_CH_QUORUM_IS_BUSY || tries == TRIES) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return FALSE;
        }
        pm_sleep(g_random_int_range(1, LONGEST_WAIT_MS) * PM_MILLISECOND);
    }
}

typedef struct {
    PmChServer *server;
    const char *id;
} Query;

static void *send_kill(void *data)
{
    const Query *query = data;
    g_autofree char *statement =
        g_strdup_printf("KILL QUERY WHERE query_id = '%s' ASYNC", query->id);
    g_auto(PmChLink) link = pm_ch_connect(query->server, 2 * PM_SECOND);
    pm_ch_run(&link, statement, NULL);
    return NULL;
}

/* The server would not notice that its client has gone. This thread's own requests are cancelled
 * too. */
static void kill_query(PmChServer *server, const char *id)
{
    Query query = {server, id};
    GThread *killer = g_thread_try_new("kill", send_kill, &query, NULL);
    if (killer)
        g_thread_join(killer);
}

GString *pm_ch_fetch(PmChLink *link, const char *query, GError **error)
{
    g_autoptr(GString) body = g_string_append(g_string_new(query), "\nFORMAT RowBinary");
    g_autofree char *id = g_uuid_string_random();
    /* What the shards get is spelled out at more length. */
    g_autofree char *settings =
        g_strdup_printf("&max_query_size=%zu&query_id=%s", 2 * body->len + (1 << 18), id);
    GString *answer = send_statement(link, settings, body, TRUE, error);
    if (!answer && pm_is_cancelled())
        kill_query(link->server, id);
    return answer;
}

gboolean pm_ch_take(const PmChLink *link, const GString *answer, PmChTaker take, void *data,
                    GError **error)
{
    return pm_ch_read_rows(answer, take, data) ||
           pm_ch_fail(link, error, "its answer is cut short, or is not ClickHouse's");
}

gboolean pm_ch_select(PmChLink *link, const char *query, PmChTaker take, void *data, GError **error)
{
    g_autoptr(GString) answer = pm_ch_fetch(link, query, error);
    return answer && pm_ch_take(link, answer, take, data, error);
}

gboolean pm_ch_count(PmChLink *link, const char *rows, gint64 *count, GError **error)
{
    g_autofree char *query = g_strconcat(
        "SELECT [toInt64(count())], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS " FROM ", rows, NULL);
    *count = 0;
    return pm_ch_select(link, query, pm_ch_add_first, count, error);
}

static void take_setting(const PmChRow *row, void *names)
{
    g_hash_table_add(names, g_strdup(pm_ch_text(row, 0)));
}

gboolean pm_ch_pin_settings(PmChLink *link, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    PmChLink outside = pm_ch_outside(link);
    gboolean has_asked = pm_ch_select(
        &outside, "SELECT emptyArrayInt64(), " PM_CH_NO_REALS ", [name] FROM system.settings",
        take_setting, names, error);
    g_autoptr(GString) settings = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(pinned); i++)
        if (g_hash_table_contains(names, pinned[i].name) &&
            (link->server->place->cluster || !pinned[i].is_for_cluster))
            g_string_append_printf(settings, "&%s=%s", pinned[i].name, pinned[i].value);
    if (has_asked)
        g_atomic_pointer_set(&link->server->settings, g_intern_string(settings->str));
    return has_asked;
}
