#include "store/clickhouse/shard.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#include <stdlib.h>
#include <string.h>

enum { HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, MAX_REASON = 400 };

PmChLink pm_ch_connect(PmChShard *shard, gint64 time_limit)
{
    PmHttpSettings access = shard->access;
    access.time_limit = time_limit;
    return (PmChLink){shard, pm_http_create(shard->url, &access), time_limit};
}

void pm_ch_disconnect(PmChLink *link)
{
    g_clear_pointer(&link->http, pm_http_destroy);
}

gboolean pm_ch_fail(const PmChLink *link, GError **error, const char *problem)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE, "ClickHouse at %s: %s", link->shard->url, problem);
}

/* The HTTP status says little: nearly every failure is a 500. */
static long own_code_of(const PmHttpAnswer *answer)
{
    const char *text = answer->body->str;
    return g_str_has_prefix(text, "Code: ") ? strtol(text + strlen("Code: "), NULL, 10) : 0;
}

static void notice_empty_shard(PmChShard *shard, const PmHttpAnswer *answer)
{
    enum { UNKNOWN_TABLE = 60, UNKNOWN_DATABASE = 81 };
    if ((own_code_of(answer) == UNKNOWN_TABLE || own_code_of(answer) == UNKNOWN_DATABASE) &&
        g_atomic_int_compare_and_exchange(&shard->is_prepared, TRUE, FALSE))
        pm_log("ClickHouse at %s has lost its tables, so answers will lack what it held",
               shard->url);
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

static GString *send_statement(const PmChLink *link, const char *more_settings, const GString *body,
                               gboolean is_select, GError **error)
{
    static const char *const headers[] = {"Content-Type: application/octet-stream",
                                          "Expect:", NULL};
    /* Unless the server waits for the end of a query, a failure can come inside a 200. */
    g_autofree char *path = g_strdup_printf(
        "/?wait_end_of_query=1&max_execution_time=%ld&database=%s%s", link->time_limit / PM_SECOND,
        link->is_outside ? "system" : link->shard->database, more_settings);
    g_auto(PmHttpAnswer) answer = {0};
    if (!pm_http_send(link->http, &(PmHttpRequest){path, headers, body}, &answer, error)) {
        g_prefix_error(error, "cannot reach ClickHouse at %s: ", link->shard->url);
        return NULL;
    }
    if (answer.status == HTTP_OK)
        return g_steal_pointer(&answer.body);
    notice_empty_shard(link->shard, &answer);
    PmErrorCode code = code_of(&answer, is_select);
    pm_fail(error, code, "ClickHouse at %s answered %ld: %.*s%s", link->shard->url, answer.status,
            (int)MIN(strcspn(answer.body->str, "\n"), MAX_REASON), answer.body->str,
            code == PM_ERROR_LIMIT    ? "\nFix: select less, with since, until or labels."
            : code == PM_ERROR_DENIED ? "\nFix: check --clickhouse-user, its password and rights."
                                      : "");
    return NULL;
}

gboolean pm_ch_run(const PmChLink *link, const char *statement, GError **error)
{
    g_autoptr(GString) body = g_string_new(statement);
    g_autoptr(GString) answer = send_statement(link, "", body, FALSE, error);
    return answer != NULL;
}

gboolean pm_ch_insert(const PmChLink *link, const char *table, const GString *rows, GError **error)
{
    g_autofree char *query = g_strdup_printf("&query=INSERT+INTO+%s+FORMAT+RowBinary", table);
    g_autoptr(GString) answer =
        rows->len > 0 ? send_statement(link, query, rows, FALSE, error) : g_string_new(NULL);
    return answer != NULL;
}

GString *pm_ch_fetch(const PmChLink *link, const char *query, GError **error)
{
    g_autoptr(GString) body = g_string_append(g_string_new(query), "\nFORMAT RowBinary");
    g_autofree char *settings = g_strdup_printf("&max_query_size=%zu", body->len + 1);
    return send_statement(link, settings, body, TRUE, error);
}

gboolean pm_ch_take(const PmChLink *link, const GString *answer, PmChTaker take, void *data,
                    GError **error)
{
    return pm_ch_read_rows(answer, take, data) ||
           pm_ch_fail(link, error, "its answer is cut short, or is not ClickHouse's");
}

gboolean pm_ch_select(const PmChLink *link, const char *query, PmChTaker take, void *data,
                      GError **error)
{
    g_autoptr(GString) answer = pm_ch_fetch(link, query, error);
    return answer && pm_ch_take(link, answer, take, data, error);
}

typedef struct {
    gboolean (*work)(guint index, void *data, GError **error);
    void *data;
    guint index;
    GThread *thread;
    GError *error;
} Task;

static void *run_task(void *data)
{
    Task *task = data;
    task->work(task->index, task->data, &task->error);
    return NULL;
}

gboolean pm_ch_in_parallel(guint count, gboolean (*work)(guint index, void *data, GError **error),
                           void *data, GError **error)
{
    g_autofree Task *tasks = g_new(Task, count);
    for (guint i = 0; i < count; i++) {
        tasks[i] = (Task){work, data, i};
        if (i + 1 < count)
            tasks[i].thread = g_thread_try_new("shard", run_task, &tasks[i], NULL);
        if (!tasks[i].thread)
            run_task(&tasks[i]);
    }
    gboolean succeeded = TRUE;
    for (guint i = 0; i < count; i++) {
        if (tasks[i].thread)
            g_thread_join(tasks[i].thread);
        if (tasks[i].error)
            g_propagate_error(succeeded ? error : NULL, tasks[i].error);
        succeeded &= !tasks[i].error;
    }
    return succeeded;
}
