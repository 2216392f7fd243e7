#include "store/prune.h"

#include "base/clock.h"
#include "store/db.h"

/* Each round reads the whole store to find what is unused, so it drops enough to last a while. */
enum { RETENTION_SLACK = 16, SIZE_STEP = 8 };

static const char drop_doomed[] =
    "DELETE FROM samples WHERE capture IN doomed;"
    "DELETE FROM allocations WHERE capture IN doomed;"
    "DELETE FROM dumps WHERE capture IN doomed;"
    "DELETE FROM heaps WHERE capture IN doomed;"
    "DELETE FROM captures WHERE id IN doomed;"
    "DELETE FROM doomed;"
    "DELETE FROM processes WHERE id NOT IN (SELECT process FROM captures);"
    "DELETE FROM thread_names WHERE id NOT IN (SELECT thread_name FROM samples);"
    "DELETE FROM experiment_sets WHERE id NOT IN (SELECT experiment_set FROM samples)"
    " AND id NOT IN (SELECT experiment_set FROM dumps);"
    "DELETE FROM stacks WHERE id NOT IN (SELECT stack FROM samples)"
    " AND id NOT IN (SELECT stack FROM allocations);"
    "DELETE FROM frames WHERE id NOT IN (SELECT value FROM stacks, json_each(stacks.frames));"
    "PRAGMA incremental_vacuum";

static void count_loss(PmStore *store, const char *counter, gint64 amount, gint64 *total)
{
    pm_db_run(store, "UPDATE counters SET value = value + ? WHERE name = ?", "it", amount, counter);
    *total += amount;
}

static void drop_until(PmStore *store, gint64 time_us, PmLosses *losses)
{
    pm_db_script(store, "CREATE TEMP TABLE IF NOT EXISTS doomed (id INTEGER PRIMARY KEY)");
    pm_db_run(store, "INSERT INTO doomed SELECT id FROM captures WHERE time_us <= ?", "i", time_us);
    gint64 sent = pm_db_run(store, "SELECT max(sent) FROM uploads", "");
    count_loss(store, "dropped_unsent_captures",
               pm_db_run(store, "SELECT count(*) FROM doomed WHERE id > ?", "i", sent),
               &losses->captures);
    count_loss(store, "dropped_unsent_samples",
               pm_db_run(store,
                         "SELECT sum(count) FROM samples WHERE capture IN doomed AND capture > ?",
                         "i", sent),
               &losses->samples);
    pm_db_script(store, drop_doomed);
}

static guint64 used_bytes(PmStore *store)
{
    return (guint64)pm_db_run(store,
                              "SELECT (page_count - freelist_count) * page_size"
                              " FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
                              "");
}

gboolean pm_store_prune(PmStore *store, const PmStoreBounds *bounds, gint64 now_us,
                        PmLosses *losses, GError **error)
{
    *losses = (PmLosses){0};
    gint64 retention_us = pm_microseconds(bounds->retention), horizon = now_us - retention_us;
    pm_db_script(store, "PRAGMA temp_store = MEMORY");
    pm_db_begin(store, TRUE);
    if (pm_db_run(store, "SELECT 1 FROM captures WHERE time_us < ? LIMIT 1", "i",
                  horizon - retention_us / RETENTION_SLACK))
        drop_until(store, horizon, losses);
    gint64 count;
    while (used_bytes(store) > bounds->max_bytes &&
           (count = pm_db_run(store, "SELECT count(*) FROM captures", "")) > 0)
        drop_until(store,
                   pm_db_run(store, "SELECT time_us FROM captures ORDER BY 1 LIMIT 1 OFFSET ?", "i",
                             count / SIZE_STEP),
                   losses);
    return pm_db_end(store, error);
}
