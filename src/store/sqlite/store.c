#include "store/sqlite/store.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "store/sqlite/db.h"
#include "store/sqlite/garbage.h"
#include "store/sqlite/migrate.h"
#include "store/sqlite/sample_rows.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 30000, WAL_RETRY_MS = 5, STEPS_BETWEEN_CHECKS = 10000 };

static const char schema_1[] = {
#include "share/schema/1.sql.inc"
};

static const char schema_2[] = {
#include "share/schema/2.sql.inc"
};

/* Script N turns version N - 1 into version N. A released script never changes. */
static const char *const migrations[] = {schema_1, schema_2, NULL};

/*
 * Lets an older store be read as it is. SQLite looks for a table in an attached database last, so
 * these empty ones count only where the store has none. It looks at a temporary view first.
 */
static const char stand_ins[] =
    "ATTACH ':memory:' AS absent;"
    "CREATE TABLE absent.managed_heaps (capture INTEGER PRIMARY KEY, managed_bytes, gen0_bytes,"
    " gen1_bytes, gen2_bytes, large_object_bytes, pinned_object_bytes);"
    "CREATE TABLE absent.set_aside (destination, capture, reason, state);"
    "CREATE TABLE absent.usage (capture, experiment_set, span_seconds, queued_seconds,"
    " throttled_seconds, cpu_seconds, sampled_seconds, request_cpu_seconds, requests,"
    " run_cpu_seconds, runs);"
    "CREATE TEMP VIEW frames AS"
    " SELECT *, NULL AS build_id, 0 AS address, NULL AS runtime FROM main.frames;"
    "CREATE TEMP VIEW whole_stacks AS SELECT * FROM main.stacks;"
    "CREATE TEMP VIEW stacks AS SELECT *, NULL AS outline FROM main.stacks;"
    "CREATE TEMP VIEW capture_sets AS"
    " SELECT time_us, capture, experiment_set, json_extract(labels, '$.host') AS host, samples, "
    "dumps,"
    " json_extract(labels, '$.service') AS service, cpu_seconds, 0 AS span_seconds FROM"
    " (SELECT time_us, process, experiment_set, capture, sum(count) AS samples, 0 AS dumps,"
    "  sum(count * (state = 0)) * iif(period_us > 0, seconds, NULL) AS cpu_seconds"
    "  FROM main.captures CROSS JOIN main.samples ON capture = id GROUP BY 1, 2, 3"
    "  UNION ALL SELECT time_us, process, experiment_set, capture, NULL, 1, NULL"
    "  FROM main.dumps CROSS JOIN main.captures ON capture = id)"
    " CROSS JOIN main.processes p ON p.id = process;"
    "CREATE TEMP VIEW captures AS SELECT *, 1 AS instants, 0 AS has_waits FROM main.captures;"
    "CREATE TEMP VIEW samples AS SELECT *, NULL AS cpu_seconds FROM main.samples";

char *pm_store_path(const char *given)
{
    const char *path = given ? given : g_getenv("PMPROF_DB");
    if (path && *path)
        return g_strdup(path);
    if (geteuid() == 0)
        return g_strdup("/var/lib/pmprof/pmprof.db");
    return g_build_filename(g_get_user_state_dir(), "pmprof", "pmprof.db", NULL);
}

/* SQLite gives its side files the mode of the main one. */
static gboolean create_private_file(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return pm_fail_errno(error, "cannot create %s for the store (see --db)", directory);
    return mknod(path, S_IFREG | 0600, 0) == 0 || errno == EEXIST ||
           pm_fail_errno(error, "cannot create the store %s (see --db)", path);
}

static gboolean check_file(const char *path, PmStoreMode mode, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0 && errno == ENOENT) {
        if (mode == PM_STORE_WRITE)
            return create_private_file(path, error);
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "there is no store at %s.\nFix: give --db FILE or --server URL, or record "
                       "something with pmprof-daemon or 'pmprof-once --experiment ID'.",
                       path);
    }
    if (faccessat(AT_FDCWD, path, mode == PM_STORE_WRITE ? R_OK | W_OK : R_OK, AT_EACCESS) != 0)
        return pm_fail_errno(error, "cannot open the store %s, which is private to its owner",
                             path);
    if (!S_ISREG(file.st_mode) || (file.st_size == 0 && mode == PM_STORE_READ) || file.st_size == 1)
        return pm_fail(error, PM_ERROR_INVALID, "%s is not a pmprof store", path);
    /* An empty file, as from mktemp or touch, becomes a store. */
    if (file.st_size == 0)
        chmod(path, 0600);
    return TRUE;
}

/* Changing the journal mode does not always wait for other connections by itself. */
static void enable_wal(PmStore *store)
{
    gint64 deadline = pm_now() + BUSY_TIMEOUT_MS * PM_MILLISECOND;
    while (sqlite3_exec(store->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL) == SQLITE_BUSY &&
           pm_now() < deadline)
        pm_sleep(WAL_RETRY_MS * PM_MILLISECOND);
    pm_db_script(store, "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304");
}

static gboolean may_write(const char *path)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

/*
 * Even to read, SQLite makes a log and its index if there are none. A user who may not write could
 * not make them, or would leave files behind that lock the owner out. With no log the file is
 * whole, so that user reads it alone, and pm_db_end makes sure that it stayed the same.
 */
static gboolean open_file(PmStore *store, PmStoreMode mode, gboolean *has_log, GError **error)
{
    /* The log lies beside the file, and not beside a link to it. */
    g_autofree char *file = realpath(store->path, NULL);
    struct stat before;
    if (!file || stat(file, &before) != 0)
        return pm_fail_errno(error, "cannot open the store %s", store->path);
    g_autofree char *log = g_strconcat(file, "-wal", NULL), *directory = g_path_get_dirname(file);
    g_autofree char *journal = g_strconcat(file, "-journal", NULL);
    *has_log = g_file_test(log, G_FILE_TEST_EXISTS);
    gboolean is_unlocked = mode == PM_STORE_READ && !(may_write(file) && may_write(directory)) &&
                           !*has_log && !g_file_test(journal, G_FILE_TEST_EXISTS);
    if (is_unlocked)
        store->unlocked = before;
    g_autofree char *escaped = g_uri_escape_string(file, "/", FALSE);
    g_autofree char *uri = g_strconcat("file:", escaped, is_unlocked ? "?immutable=1" : "", NULL);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    return sqlite3_open_v2(uri, &store->db, flags, NULL) == SQLITE_OK ||
           pm_fail(error, PM_ERROR_UNAVAILABLE, "store %s: %s", store->path,
                   sqlite3_errmsg(store->db));
}

static void fold_log_on_close(PmStore *store, gboolean folds)
{
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !folds, NULL);
}

static gboolean prepare_to_write(PmStore *store, GError **error)
{
    if (!pm_store_migrate(store, migrations, error))
        return FALSE;
    fold_log_on_close(store, TRUE);
    enable_wal(store);
    return pm_db_end(store, error);
}

static int is_cancelled(void *data G_GNUC_UNUSED)
{
    return pm_is_cancelled();
}

static gboolean prepare_to_read(PmStore *store, GError **error)
{
    gint64 version = 0, latest = g_strv_length((char **)migrations);
    if (!pm_store_read_version(store, latest, &version, error))
        return FALSE;
    if (version == 0)
        return pm_fail(error, PM_ERROR_INVALID, "%s is not a pmprof store", store->path);
    store->lacks_indexes = version < latest;
    if (version < latest)
        pm_db_script(store, stand_ins);
    else
        fold_log_on_close(store, TRUE);
    sqlite3_progress_handler(store->db, STEPS_BETWEEN_CHECKS, is_cancelled, NULL);
    /* A query meets stacks in no order, so their pages should stay at hand. */
    pm_db_script(store, "PRAGMA cache_size = -32768");
    return pm_db_end(store, error);
}

PmStore *pm_store_open(const char *path, PmStoreMode mode, GError **error)
{
    if (!check_file(path, mode, error))
        return NULL;
    g_autoptr(PmStore) store = pm_db_create(path);
    gboolean has_log = FALSE;
    if (!open_file(store, mode, &has_log, error))
        return NULL;
    pm_sample_rows_enable(store);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    /* Closing would fold the log into the file, which may turn out to be someone else's. */
    fold_log_on_close(store, !has_log);
    gboolean is_ready =
        mode == PM_STORE_WRITE ? prepare_to_write(store, error) : prepare_to_read(store, error);
    return is_ready ? g_steal_pointer(&store) : NULL;
}

void pm_store_close(PmStore *store)
{
    GHashTableIter statements;
    g_hash_table_iter_init(&statements, store->statements);
    for (void *statement; g_hash_table_iter_next(&statements, NULL, &statement);)
        sqlite3_finalize(statement);
    sqlite3_close(store->db);
    g_hash_table_unref(store->statements);
    g_clear_error(&store->failure);
    g_clear_pointer(&store->pruning.sweep, pm_sweep_destroy);
    g_free(store->path);
    g_free(store);
}
