#include "store/sqlite/prune.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "store/sqlite/db.h"
#include "store/sqlite/garbage.h"
#include "store/sqlite/spool.h"
#include "store/sqlite/write.h"

/* Each round reads the whole store to find what is unused, so it drops enough to last a while. */
enum { RETENTION_SLACK = 16, SIZE_STEP = 8, STEP_CAPTURES = 32 };

/* A condition on a capture's `id`, with the fields of Delivery as ?1 and ?2. */
#define IS_UNSENT                                                                                  \
    "(id > ?1 OR id IN (SELECT capture FROM set_aside"                                             \
    " WHERE ?2 = '[]' OR destination IN (SELECT value FROM json_each(?2))))"

typedef struct {
    gint64 sent;              /* to all */
    const char *destinations; /* a JSON array */
} Delivery;

static const char make_doomed[] = "CREATE TEMP TABLE IF NOT EXISTS doomed (id INTEGER PRIMARY KEY)";

static const char drop_doomed[] = "DELETE FROM samples WHERE capture IN doomed;"
                                  "DELETE FROM usage WHERE capture IN doomed;"
                                  "DELETE FROM waits WHERE capture IN doomed;"
                                  "DELETE FROM allocations WHERE capture IN doomed;"
                                  "DELETE FROM dumps WHERE capture IN doomed;"
                                  "DELETE FROM managed_heaps WHERE capture IN doomed;"
                                  "DELETE FROM heaps WHERE capture IN doomed;"
                                  "DELETE FROM captures WHERE id IN doomed;"
                                  "DELETE FROM doomed";

static void begin(PmStore *store)
{
    pm_db_script(store, "PRAGMA temp_store = MEMORY");
    pm_db_begin(store, TRUE);
    pm_db_script(store, make_doomed);
}

static GString *list_destinations(const char *const *destinations)
{
    g_autoptr(json_t) list = json_array();
    for (; destinations && *destinations; destinations++)
        json_array_append_new(list, json_string(*destinations));
    return pm_json_compact(list);
}

/* A destination that has acknowledged nothing may have no row. */
static gint64 sent_to_all(PmStore *store, const char *destinations)
{
    return pm_db_run(store,
                     "SELECT ifnull(min(ifnull(sent, 0)), (SELECT max(sent) FROM uploads))"
                     " FROM json_each(?) LEFT JOIN uploads ON destination = value",
                     "t", destinations);
}

static void drop_whole(PmStore *store, const Delivery *delivery, PmLosses *losses)
{
    losses->captures += pm_db_run(store, "SELECT count(*) FROM doomed WHERE " IS_UNSENT, "it",
                                  delivery->sent, delivery->destinations);
    losses->samples += pm_db_run(store,
                                 "SELECT sum(count) FROM samples"
                                 " WHERE capture IN (SELECT id FROM doomed WHERE " IS_UNSENT ")",
                                 "it", delivery->sent, delivery->destinations);
    pm_db_script(store, "DELETE FROM set_aside WHERE capture IN doomed");
    pm_db_script(store, drop_doomed);
    PmSweep *sweep = pm_sweep_create(store);
    while (pm_sweep_step(sweep))
        continue;
    pm_sweep_destroy(sweep);
}

static gint64 horizon_of(gint64 retention, gint64 now_us)
{
    return now_us - pm_microseconds(retention);
}

static gint64 overdue_of(gint64 retention, gint64 now_us)
{
    return horizon_of(retention + retention / RETENTION_SLACK, now_us);
}

#define EXPIRED "SELECT id FROM captures WHERE time_us <= ?3 AND NOT (?4 AND " IS_UNSENT ")"

static gboolean doom_expired(PmStore *store, const PmStoreBounds *bounds, const Delivery *delivery,
                             gint64 now_us)
{
    if (bounds->retention == 0 ||
        !pm_db_run(store, EXPIRED " LIMIT 1", "itii", delivery->sent, delivery->destinations,
                   overdue_of(bounds->retention, now_us), (gint64)bounds->spares_unsent))
        return FALSE;
    pm_db_run(store, "INSERT INTO doomed " EXPIRED, "itii", delivery->sent, delivery->destinations,
              horizon_of(bounds->retention, now_us), (gint64)bounds->spares_unsent);
    return TRUE;
}

static gboolean doom_excess(PmStore *store, guint64 max_bytes)
{
    guint64 used = (guint64)pm_db_run(store,
                                      "SELECT (page_count - freelist_count) * page_size FROM"
                                      " pragma_page_count, pragma_freelist_count, pragma_page_size",
                                      "");
    return used > max_bytes && pm_db_insert(store,
                                            "INSERT INTO doomed SELECT id FROM captures ORDER BY id"
                                            " LIMIT (SELECT count(*) / ? + 1 FROM captures)",
                                            "i", (gint64)SIZE_STEP);
}

gboolean pm_store_prune(PmStore *store, const PmStoreBounds *bounds, gint64 now_us,
                        PmLosses *losses, GError **error)
{
    *losses = (PmLosses){0};
    g_autoptr(GString) destinations = list_destinations(bounds->destinations);
    begin(store);
    if (pm_db_run(store, "SELECT value FROM counters WHERE name = '" PM_COLLECTED_COUNTER "'",
                  "")) {
        pm_log_once("a collector keeps uploads in %s too, so the daemon drops nothing there.\n"
                    "Fix: give each its own --db, or give the collector a --retention.",
                    store->path);
        return pm_db_end(store, error);
    }
    Delivery delivery = {sent_to_all(store, destinations->str), destinations->str};
    if (doom_expired(store, bounds, &delivery, now_us))
        drop_whole(store, &delivery, losses);
    while (doom_excess(store, bounds->max_bytes))
        drop_whole(store, &delivery, losses);
    if (losses->captures > 0) {
        pm_spool_count(store, "dropped_unsent_captures", losses->captures);
        pm_spool_count(store, "dropped_unsent_samples", losses->samples);
    }
    return pm_db_end(store, error);
}

/* Returns whether there is more to do. The horizon stays put, or a round might never end. */
static gboolean take_step(PmStore *store)
{
    PmPruning *pruning = &store->pruning;
    if (pruning->sweep)
        return pm_sweep_step(pruning->sweep);
    if (pm_db_insert(store, "INSERT INTO doomed SELECT id FROM captures WHERE time_us <= ? LIMIT ?",
                     "ii", pruning->horizon_us, (gint64)STEP_CAPTURES))
        pm_db_script(store, drop_doomed);
    else
        pruning->sweep = pm_sweep_create(store);
    return TRUE;
}

gboolean pm_store_prune_some(PmStore *store, gint64 retention, gint64 now_us, gint64 time_limit,
                             gboolean *has_more, GError **error)
{
    PmPruning *pruning = &store->pruning;
    gint64 deadline = pm_now() + time_limit;
    begin(store);
    if (!pruning->is_under_way) {
        pruning->horizon_us = horizon_of(retention, now_us);
        pruning->is_under_way =
            pm_db_run(store, "SELECT 1 FROM captures WHERE time_us <= ? LIMIT 1", "i",
                      overdue_of(retention, now_us)) != 0;
    } else if (pruning->sweep && pm_sweep_is_stale(pruning->sweep)) {
        /* With another writer about, only a sweep in one transaction is sure to end. */
        g_clear_pointer(&pruning->sweep, pm_sweep_destroy);
        deadline = PM_NEVER;
    }
    while (pruning->is_under_way && (pruning->is_under_way = take_step(store)) &&
           pm_now() < deadline)
        continue;
    gboolean succeeded = pm_db_end(store, error);
    *has_more = pruning->is_under_way = succeeded && pruning->is_under_way;
    if (!*has_more)
        g_clear_pointer(&pruning->sweep, pm_sweep_destroy);
    return succeeded;
}
