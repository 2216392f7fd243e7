/*
 * A destination's queue is the captures after its `sent`, less those set aside. Those that are to
 * be tried again lie behind `sent`, and go first, in batches of their own whose marks are negative.
 * Apart from its sign, a mark is the row of the batch's last capture.
 */
#include "store/sqlite/spool.h"

#include "base/log.h"
#include "store/sqlite/db.h"
#include "store/sqlite/spool_rows.h"

/* A batch ends with the capture that takes it past either. */
enum { BATCH_ROWS = 4000, BATCH_FRAME_BYTES = 2 << 20 };

/* Conditions on `captures c`, with the destination as ?1. */
#define IS_QUEUED "NOT EXISTS (SELECT 1 FROM set_aside WHERE destination = ?1 AND capture = c.id)"
#define IS_IN_STATE(state)                                                                         \
    "c.id IN (SELECT capture FROM set_aside WHERE destination = ?1 AND state " state ")"

void pm_spool_count(PmStore *store, const char *name, gint64 amount)
{
    pm_db_run(store,
              "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2",
              "ti", name, amount);
}

/* Returns the last of the IDs from `candidates` that belongs in a batch, or 0 if there is none. */
static gint64 choose_end(PmStore *store, sqlite3_stmt *candidates)
{
    gint64 rows = 0, bytes = 0, end = 0;
    while (rows < BATCH_ROWS && bytes < BATCH_FRAME_BYTES && pm_db_next(store, candidates)) {
        end = sqlite3_column_int64(candidates, 0);
        sqlite3_stmt *sizes =
            pm_db_query(store,
                        "SELECT count(*), sum(length(k.frames))"
                        " FROM (SELECT stack FROM samples WHERE capture = ?1 UNION ALL"
                        "       SELECT stack FROM allocations WHERE capture = ?1) used"
                        " CROSS JOIN whole_stacks k ON k.id = used.stack",
                        "i", end);
        while (pm_db_next(store, sizes)) {
            rows += MAX(sqlite3_column_int64(sizes, 0), 1);
            bytes += sqlite3_column_int64(sizes, 1);
        }
    }
    sqlite3_reset(candidates);
    return end;
}

static gint64 read_sent(PmStore *store, const char *destination)
{
    return pm_db_run(store, "SELECT sent FROM uploads WHERE destination = ?", "t", destination);
}

/* Both return the end of the open batch of their kind, or 0. */
static gint64 seal_retries(PmStore *store, const char *destination)
{
    gint64 end = pm_db_run(store, "SELECT max(id) FROM captures c WHERE " IS_IN_STATE("= 2"), "t",
                           destination);
    if (end != 0)
        return end;
    end = choose_end(store, pm_db_query(store,
                                        "SELECT id FROM captures c WHERE " IS_IN_STATE(
                                            "= 1") " AND id <= ?2 ORDER BY id",
                                        "ti", destination, read_sent(store, destination)));
    pm_db_run(store,
              "UPDATE set_aside SET state = 2 WHERE destination = ? AND state = 1 AND capture <= ?",
              "ti", destination, end);
    return end;
}

static gint64 seal_queued(PmStore *store, const char *destination)
{
    gint64 end =
        pm_db_run(store, "SELECT sealed FROM uploads WHERE destination = ? AND sealed > sent", "t",
                  destination);
    if (end != 0)
        return end;
    gint64 sent = read_sent(store, destination);
    end = choose_end(
        store, pm_db_query(store, "SELECT id FROM captures WHERE id > ? ORDER BY id", "i", sent));
    if (end != 0)
        pm_db_run(store, "REPLACE INTO uploads VALUES (?, ?, ?)", "tii", destination, sent, end);
    return end;
}

static gboolean seal(PmStore *store, const char *destination, gint64 *mark, GError **error)
{
    pm_db_begin(store, TRUE);
    /* Pruning, or setting aside, may have emptied the open batch. */
    pm_db_run(store,
              "UPDATE uploads SET sent = sealed WHERE destination = ?1 AND sealed > sent AND NOT"
              " EXISTS (SELECT 1 FROM captures c WHERE id > sent AND id <= sealed AND " IS_QUEUED
              ")",
              "t", destination);
    *mark = -seal_retries(store, destination);
    if (*mark == 0)
        *mark = seal_queued(store, destination);
    return pm_db_end(store, error);
}

#define SELECT_CAPTURES "SELECT " PM_CAPTURE_COLUMNS " FROM captures c" PM_JOIN_HEAPS " WHERE "

static sqlite3_stmt *query_batch(PmStore *store, const char *destination, gint64 mark)
{
    if (mark < 0)
        return pm_db_query(store, SELECT_CAPTURES IS_IN_STATE("= 2") " ORDER BY c.id", "t",
                           destination);
    return pm_db_query(store,
                       SELECT_CAPTURES "c.id > ?2 AND c.id <= ?3 AND " IS_QUEUED " ORDER BY c.id",
                       "tii", destination, read_sent(store, destination), mark);
}

PmCapture *pm_spool_load(PmStore *store, PmLoader *loader, sqlite3_stmt *query, GArray *damages)
{
    g_autoptr(PmCapture) capture = pm_loader_capture(loader, query);
    pm_loader_add_dump(loader, query, capture);
    pm_loader_add_waits(loader, query, capture);
    PmDamage damage = {sqlite3_column_int64(query, 0), pm_db_take_damage(store)};
    if (!damage.what)
        return g_steal_pointer(&capture);
    g_array_append_val(damages, damage);
    return NULL;
}

/* Captures that cannot be read go to `damages`, and not to the list. */
static GPtrArray *read_batch(PmStore *store, const char *destination, gint64 mark, PmPool *pool,
                             GArray *damages, GError **error)
{
    g_autoptr(GPtrArray) captures = pm_capture_list_create();
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, "", PM_TYPE_WALL);
    pm_db_begin(store, FALSE);
    sqlite3_stmt *query = query_batch(store, destination, mark);
    while (pm_db_next(store, query)) {
        PmCapture *capture = pm_spool_load(store, loader, query, damages);
        if (capture)
            g_ptr_array_add(captures, capture);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&captures) : NULL;
}

void pm_spool_set_row_aside(PmStore *store, const char *destination, gint64 row, const char *reason)
{
    pm_db_run(store, "REPLACE INTO set_aside SELECT ?, id, ?, 0 FROM captures WHERE id = ?", "tti",
              destination, reason, row);
}

gboolean pm_spool_set_damaged_aside(PmStore *store, const char *destination, const GArray *damages,
                                    GError **error)
{
    pm_db_begin(store, TRUE);
    for (guint i = 0; i < damages->len; i++) {
        const PmDamage *damage = &g_array_index(damages, PmDamage, i);
        g_autofree char *reason = g_strconcat("the store is damaged: ", damage->what, NULL);
        pm_log_once("setting aside a capture (see --list-set-aside): %s", reason);
        pm_spool_set_row_aside(store, destination, damage->row, reason);
    }
    return pm_db_end(store, error);
}

GPtrArray *pm_spool_next(PmStore *store, const char *destination, PmPool *pool, gint64 *mark,
                         GError **error)
{
    while (seal(store, destination, mark, error)) {
        g_autoptr(GArray) damages = g_array_new(FALSE, FALSE, sizeof(PmDamage));
        g_autoptr(GPtrArray) captures = read_batch(store, destination, *mark, pool, damages, error);
        if (!captures || damages->len == 0)
            return g_steal_pointer(&captures);
        if (!pm_spool_set_damaged_aside(store, destination, damages, error))
            break;
    }
    return NULL;
}

void pm_spool_close_batch(PmStore *store, const char *destination, gint64 mark)
{
    if (mark < 0)
        pm_db_run(store,
                  "DELETE FROM set_aside WHERE destination = ? AND state = 2 AND capture <= ?",
                  "ti", destination, -mark);
    else
        pm_db_run(store, "UPDATE uploads SET sent = max(sent, ?) WHERE destination = ?", "it", mark,
                  destination);
}

gboolean pm_spool_acknowledge(PmStore *store, const char *destination, gint64 mark, GError **error)
{
    pm_db_begin(store, TRUE);
    pm_spool_close_batch(store, destination, mark);
    return pm_db_end(store, error);
}

gint64 pm_spool_row_of(PmStore *store, const PmCapture *capture)
{
    return pm_db_run(store,
                     "SELECT c.id FROM captures c JOIN processes p ON p.id = c.process"
                     " WHERE p.hash = ? AND c.time_us = ?",
                     "ii", capture->origin->id, capture->time_us);
}

gboolean pm_spool_set_aside(PmStore *store, const char *destination, const GPtrArray *captures,
                            const char *reason, GError **error)
{
    pm_db_begin(store, TRUE);
    for (guint i = 0; i < captures->len; i++)
        pm_spool_set_row_aside(store, destination, pm_spool_row_of(store, captures->pdata[i]),
                               reason);
    return pm_db_end(store, error);
}

gboolean pm_spool_retry(PmStore *store, const char *destination, GError **error)
{
    pm_db_begin(store, TRUE);
    pm_db_run(store, "UPDATE set_aside SET state = 1 WHERE destination = ? AND state = 0", "t",
              destination);
    return pm_db_end(store, error);
}

gboolean pm_spool_rewind(PmStore *store, const char *destination, GError **error)
{
    pm_db_begin(store, TRUE);
    pm_db_run(store, "DELETE FROM set_aside WHERE destination = ?", "t", destination);
    pm_db_run(store, "DELETE FROM uploads WHERE destination = ?", "t", destination);
    return pm_db_end(store, error);
}

gboolean pm_spool_backlog(PmStore *store, const char *destination, PmBacklog *backlog,
                          GError **error)
{
    *backlog = (PmBacklog){0};
    pm_db_begin(store, FALSE);
    sqlite3_stmt *query =
        pm_db_query(store,
                    "SELECT count(*), min(time_us) FROM"
                    " (SELECT time_us FROM captures c WHERE id > ?2 AND " IS_QUEUED " UNION ALL"
                    "  SELECT time_us FROM captures c WHERE " IS_IN_STATE("> 0") ")",
                    "ti", destination, read_sent(store, destination));
    while (pm_db_next(store, query))
        *backlog = (PmBacklog){.waiting = sqlite3_column_int64(query, 0),
                               .oldest_us = sqlite3_column_int64(query, 1)};
    backlog->stored = pm_db_run(store, "SELECT count(*) FROM captures", "");
    backlog->set_aside = pm_db_run(
        store, "SELECT count(*) FROM captures c WHERE " IS_IN_STATE("= 0"), "t", destination);
    return pm_db_end(store, error);
}

GArray *pm_spool_list_set_aside(PmStore *store, PmPool *pool, GError **error)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(PmSetAside));
    /* Unlike v_set_aside, this has the captures whose process is missing. */
    sqlite3_stmt *query =
        pm_db_query(store,
                    "SELECT destination, ifnull(program, 'an unknown program'), reason, count(*),"
                    " min(time_us), max(time_us) FROM set_aside JOIN captures c ON c.id = capture"
                    " LEFT JOIN processes p ON p.id = c.process WHERE state = 0"
                    " GROUP BY 1, 2, 3 ORDER BY 1, 5",
                    "");
    while (pm_db_next(store, query)) {
        PmSetAside group = {
            pm_pool_text(pool, pm_db_text(query, 0)), pm_pool_text(pool, pm_db_text(query, 1)),
            pm_pool_text(pool, pm_db_text(query, 2)), sqlite3_column_int64(query, 3),
            sqlite3_column_int64(query, 4),           sqlite3_column_int64(query, 5)};
        g_array_append_val(groups, group);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&groups) : NULL;
}

json_t *pm_spool_counters(PmStore *store, GError **error)
{
    g_autoptr(json_t) counters = json_object();
    sqlite3_stmt *query = pm_db_query(store, "SELECT name, value FROM counters", "");
    while (pm_db_next(store, query))
        json_object_set_new(counters, pm_db_text(query, 0),
                            json_integer(sqlite3_column_int64(query, 1)));
    return pm_db_end(store, error) ? g_steal_pointer(&counters) : NULL;
}
