/* Queries open the store for themselves, so that they never hold up an upload. */
#include "store/backend.h"
#include "base/clock.h"
#include "base/error.h"
#include "store/sqlite/db.h"
#include "store/sqlite/prune.h"
#include "store/sqlite/query.h"
#include "store/sqlite/write.h"

/* Uploads wait meanwhile. */
#define PRUNE_TIME (50 * PM_MILLISECOND)

/* Uploads that share a commit share its sync, and the pages of the indexes that they change. */
#define COMMIT_GAP (50 * PM_MILLISECOND)

typedef struct {
    PmBackend backend;
    PmStore *writer;
} Sqlite;

static void add(PmBackend *backend, const GPtrArray *intakes)
{
    g_autoptr(GError) cause = NULL;
    pm_store_collect(((Sqlite *)backend)->writer, intakes, &cause);
    /* Whatever is wrong with the store, the batches are not to blame. */
    for (guint i = 0; cause && i < intakes->len; i++)
        pm_fail(&((PmIntake *)intakes->pdata[i])->failure, PM_ERROR_UNAVAILABLE, "%s",
                cause->message);
}

static gboolean prune(PmBackend *backend, gint64 retention, gint64 now_us, GError **error)
{
    return pm_store_prune_some(((Sqlite *)backend)->writer, retention, now_us, PRUNE_TIME,
                               &backend->has_more_to_prune, error);
}

static gboolean check(PmBackend *backend, GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(backend->place, PM_STORE_READ, error);
    return store != NULL;
}

static PmProfile *profile(PmBackend *backend, const PmSelector *selector, const PmQuery *query,
                          PmPool *pool, GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(backend->place, PM_STORE_READ, error);
    return store ? pm_store_profile(store, selector, query, pool, error) : NULL;
}

static PmHistory *history(PmBackend *backend, const PmSelector *selector, guint top, PmPool *pool,
                          GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(backend->place, PM_STORE_READ, error);
    return store ? pm_store_history(store, selector, top, pool, error) : NULL;
}

static PmCpuTimeline *timeline(PmBackend *backend, const PmSelector *selector, PmGrouping grouping,
                               guint most_steps, GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(backend->place, PM_STORE_READ, error);
    return store ? pm_store_timeline(store, selector, grouping, most_steps, error) : NULL;
}

static GArray *experiments(PmBackend *backend, const PmTimeRange *range, PmPool *pool,
                           GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(backend->place, PM_STORE_READ, error);
    return store ? pm_store_experiments(store, range, pool, error) : NULL;
}

static json_t *labels(PmBackend *backend, const PmTimeRange *range, GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(backend->place, PM_STORE_READ, error);
    return store ? pm_store_labels(store, range, PM_MAX_LISTED_VALUES, error) : NULL;
}

static void close_backend(PmBackend *backend)
{
    pm_store_close(((Sqlite *)backend)->writer);
    g_free(backend->place);
    g_free(backend);
}

PmBackend *pm_backend_open_sqlite(const char *path, GError **error)
{
    /* To count its memory, SQLite would make all queries share a lock at each allocation. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    PmStore *writer = pm_store_open(path, PM_STORE_WRITE, error);
    if (!writer)
        return NULL;
    /* Hashes come in no order, so their indexes should stay at hand. */
    pm_db_script(writer, "PRAGMA cache_size = -32768");
    Sqlite *sqlite = g_new(Sqlite, 1);
    *sqlite = (Sqlite){{g_strdup(path), add, prune, check, profile, history, timeline, experiments,
                        labels, close_backend, COMMIT_GAP},
                       writer};
    return &sqlite->backend;
}
