#include "store/sqlite/db.h"

#include "base/error.h"

static void explain(PmStore *store, int status)
{
    const char *path = store->path, *cause = sqlite3_errmsg(store->db);
    int detail = sqlite3_extended_errcode(store->db), number = sqlite3_system_errno(store->db);
    GError **error = &store->failure;
    if (status == SQLITE_NOTADB)
        pm_fail(error, PM_ERROR_INVALID, "%s is not a pmprof store", path);
    else if (status == SQLITE_CORRUPT || g_str_has_prefix(cause, "malformed JSON"))
        pm_fail(error, PM_ERROR_FAILED,
                "store %s is damaged: %s\nFix: restore a copy, or move it away to begin a new one.",
                path, cause);
    else if (detail == SQLITE_READONLY_DIRECTORY || status == SQLITE_CANTOPEN)
        pm_fail(error, PM_ERROR_UNAVAILABLE,
                "store %s: %s\nFix: SQLite makes files beside it, so let this user write to its "
                "directory, or copy it elsewhere with its -wal file.",
                path, cause);
    else if (detail == SQLITE_IOERR_GETTEMPPATH)
        pm_fail(error, PM_ERROR_UNAVAILABLE,
                "store %s: a large query needs a temporary file.\n"
                "Fix: set $TMPDIR to a directory that can be written to.",
                path);
    else if (status == SQLITE_IOERR && number != 0)
        pm_fail(error, PM_ERROR_UNAVAILABLE, "store %s: %s: %s", path, cause, g_strerror(number));
    else
        pm_fail(error, PM_ERROR_UNAVAILABLE, "store %s: %s", path, cause);
}

static gboolean check(PmStore *store, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return TRUE;
    if (!store->failure)
        explain(store, status);
    return FALSE;
}

PmStore *pm_db_create(const char *path)
{
    PmStore *store = g_new(PmStore, 1);
    *store = (PmStore){.path = g_strdup(path), .statements = g_hash_table_new(NULL, NULL)};
    return store;
}

void pm_db_open(PmStore *store, const char *name, int flags)
{
    check(store, sqlite3_open_v2(name, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL));
}

void pm_db_report_damage(PmStore *store, const char *what)
{
    if (store->failure)
        return;
    store->damage = what;
    pm_fail(&store->failure, PM_ERROR_FAILED, "store %s is damaged: %s", store->path, what);
}

const char *pm_db_take_damage(PmStore *store)
{
    if (store->damage)
        g_clear_error(&store->failure);
    return g_steal_pointer(&store->damage);
}

/* Without locks, a checkpoint may have given half of one state and half of the next. */
static void check_unchanged(PmStore *store)
{
    const struct stat *before = &store->unlocked;
    struct stat now;
    if (before->st_size == 0 || (stat(store->path, &now) == 0 && now.st_size == before->st_size &&
                                 now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
                                 now.st_mtim.tv_nsec == before->st_mtim.tv_nsec))
        return;
    g_clear_error(&store->failure);
    pm_fail(&store->failure, PM_ERROR_UNAVAILABLE,
            "store %s changed while it was read.\nFix: try again, or read it as its owner.",
            store->path);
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
    check_unchanged(store);
    if (!store->failure)
        return TRUE;
    store->damage = NULL;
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

gboolean pm_db_finish_insert(PmStore *store, sqlite3_stmt *query)
{
    pm_db_finish(store, query);
    return !store->failure && sqlite3_changes(store->db) > 0;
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
