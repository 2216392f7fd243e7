#include "store/db.h"

#include "base/error.h"

static gboolean check(PmStore *store, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return TRUE;
    if (!store->failure && status == SQLITE_NOTADB)
        pm_fail(&store->failure, PM_ERROR_INVALID, "%s is not a pmprof store", store->path);
    else if (!store->failure && status == SQLITE_IOERR && sqlite3_system_errno(store->db) != 0)
        pm_fail(&store->failure, PM_ERROR_UNAVAILABLE, "store %s: %s: %s", store->path,
                sqlite3_errmsg(store->db), g_strerror(sqlite3_system_errno(store->db)));
    else if (!store->failure)
        pm_fail(&store->failure, PM_ERROR_UNAVAILABLE, "store %s: %s", store->path,
                sqlite3_errmsg(store->db));
    return FALSE;
}

void pm_db_report_damage(PmStore *store, const char *what)
{
    if (!store->failure)
        pm_fail(&store->failure, PM_ERROR_FAILED, "store %s is damaged: %s", store->path, what);
}

void pm_db_script(PmStore *store, const char *sql)
{
    if (!store->failure)
        check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

void pm_db_begin(PmStore *store, gboolean will_write)
{
    pm_db_script(store, will_write ? "BEGIN IMMEDIATE" : "BEGIN");
}

gboolean pm_db_end(PmStore *store, GError **error)
{
    for (sqlite3_stmt *query = NULL; (query = sqlite3_next_stmt(store->db, query));)
        sqlite3_reset(query);
    if (!sqlite3_get_autocommit(store->db))
        pm_db_script(store, "COMMIT");
    if (!store->failure)
        return TRUE;
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&store->failure));
    return FALSE;
}

static int bind(sqlite3_stmt *query, int index, char type, va_list *arguments)
{
    if (type == 't')
        return sqlite3_bind_text(query, index, va_arg(*arguments, const char *), -1,
                                 SQLITE_TRANSIENT);
    if (type == 'd')
        return sqlite3_bind_double(query, index, va_arg(*arguments, double));
    gint64 number = va_arg(*arguments, gint64);
    return type == 'n' && number < 0 ? sqlite3_bind_null(query, index)
                                     : sqlite3_bind_int64(query, index, number);
}

sqlite3_stmt *pm_db_query(PmStore *store, const char *sql, const char *types, ...)
{
    sqlite3_stmt *query = g_hash_table_lookup(store->statements, sql);
    if (store->failure ||
        (!query && !check(store, sqlite3_prepare_v2(store->db, sql, -1, &query, NULL))))
        return NULL;
    g_hash_table_insert(store->statements, (void *)sql, query);
    sqlite3_reset(query);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++)
        check(store, bind(query, i + 1, types[i], &arguments));
    va_end(arguments);
    return query;
}

gboolean pm_db_next(PmStore *store, sqlite3_stmt *query)
{
    if (store->failure)
        return FALSE;
    int status = sqlite3_step(query);
    return check(store, status) && status == SQLITE_ROW;
}

gint64 pm_db_finish(PmStore *store, sqlite3_stmt *query)
{
    gint64 value = 0;
    while (pm_db_next(store, query))
        value = sqlite3_column_int64(query, 0);
    return value;
}

const char *pm_db_text(sqlite3_stmt *query, int column)
{
    return (const char *)sqlite3_column_text(query, column);
}

void pm_db_read_known(sqlite3_stmt *query, int first, int count, gint64 *values)
{
    for (int i = 0; i < count; i++)
        if (sqlite3_column_type(query, first + i) != SQLITE_NULL)
            values[i] = sqlite3_column_int64(query, first + i);
}
