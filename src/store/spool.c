#include "store/spool.h"

#include "base/clock.h"
#include "profile/experiments.h"
#include "store/db.h"
#include "store/loader.h"

/* A batch ends with the capture that takes it past either. */
enum { BATCH_ROWS = 4000, BATCH_FRAME_BYTES = 2 << 20 };

static gint64 choose_end(PmStore *store, gint64 after)
{
    sqlite3_stmt *query = pm_db_query(store,
                                      "SELECT s.capture, count(*), sum(length(k.frames))"
                                      " FROM samples s CROSS JOIN stacks k ON k.id = s.stack"
                                      " WHERE s.capture > ? GROUP BY s.capture ORDER BY s.capture",
                                      "i", after);
    gint64 rows = 0, bytes = 0, end = after;
    while (rows < BATCH_ROWS && bytes < BATCH_FRAME_BYTES && pm_db_next(store, query)) {
        end = sqlite3_column_int64(query, 0);
        rows += sqlite3_column_int64(query, 1);
        bytes += sqlite3_column_int64(query, 2);
    }
    return end;
}

static gboolean seal(PmStore *store, const char *destination, gint64 *sent, gint64 *sealed,
                     GError **error)
{
    pm_db_begin(store, TRUE);
    *sent = pm_db_run(store, "SELECT sent FROM uploads WHERE destination = ?", "t", destination);
    /* Pruning may have emptied the open batch. */
    *sealed = pm_db_run(store,
                        "SELECT sealed FROM uploads WHERE destination = ? AND EXISTS"
                        " (SELECT 1 FROM captures WHERE id > sent AND id <= sealed)",
                        "t", destination);
    if (*sealed == 0 && (*sealed = choose_end(store, *sent)) > *sent)
        pm_db_run(store, "REPLACE INTO uploads VALUES (?, ?, ?)", "tii", destination, *sent,
                  *sealed);
    return pm_db_end(store, error);
}

static json_t *json_column(sqlite3_stmt *query, int column)
{
    return json_loads(pm_db_text(query, column), 0, NULL);
}

static void load_samples(PmStore *store, PmLoader *loader, PmPool *pool, gint64 row,
                         PmCapture *capture)
{
    sqlite3_stmt *query =
        pm_db_query(store,
                    "SELECT s.stack, s.state, n.name, e.experiments, s.count FROM samples s"
                    " CROSS JOIN thread_names n ON n.id = s.thread_name"
                    " CROSS JOIN experiment_sets e ON e.id = s.experiment_set WHERE s.capture = ?",
                    "i", row);
    while (pm_db_next(store, query)) {
        g_autoptr(json_t) ids = json_column(query, 3);
        g_autofree char *experiments = pm_experiments_from_json(ids, NULL);
        if (!experiments)
            pm_db_report_damage(store, "a set of experiments cannot be read");
        PmSample sample = {.name = pm_pool_text(pool, pm_db_text(query, 2)),
                           .state = (PmState)sqlite3_column_int(query, 1),
                           .experiments = pm_pool_text(pool, experiments),
                           .stack = pm_loader_stack(loader, sqlite3_column_int64(query, 0)),
                           .count = (guint)sqlite3_column_int(query, 4)};
        g_array_append_val(capture->samples, sample);
    }
}

static const char select_captures[] =
    "SELECT c.id, p.hash, p.pid, p.program, p.labels, c.time_us, c.engine, c.pause_us,"
    " c.period_us, c.weight, h.allocator, h.rss_bytes, h.anonymous_bytes, h.swap_bytes, h.arenas,"
    " h.system_bytes, h.mmapped_bytes, h.in_use_bytes, h.free_bytes"
    " FROM captures c CROSS JOIN processes p ON p.id = c.process"
    " LEFT JOIN heaps h ON h.capture = c.id WHERE c.id > ? AND c.id <= ? ORDER BY c.id";

static PmCapture *capture_of_row(sqlite3_stmt *query, PmPool *pool)
{
    enum {
        ROW,
        HASH,
        PID,
        PROGRAM,
        LABELS,
        TIME,
        ENGINE,
        PAUSE,
        PERIOD,
        WEIGHT,
        ALLOCATOR,
        FIGURES
    };
    g_autoptr(json_t) labels = json_column(query, LABELS);
    g_autoptr(PmOrigin) origin =
        pm_origin_create(sqlite3_column_int64(query, HASH), sqlite3_column_int(query, PID),
                         pm_db_text(query, PROGRAM), labels);
    PmCapture *capture = pm_capture_create(origin);
    capture->time_us = sqlite3_column_int64(query, TIME);
    capture->engine = pm_pool_text(pool, pm_db_text(query, ENGINE));
    capture->pause = sqlite3_column_int64(query, PAUSE) * PM_MICROSECOND;
    capture->period = sqlite3_column_int64(query, PERIOD) * PM_MICROSECOND;
    capture->weight = sqlite3_column_double(query, WEIGHT);
    capture->heap.allocator = pm_pool_text(pool, pm_db_text(query, ALLOCATOR));
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        if (sqlite3_column_type(query, FIGURES + i) != SQLITE_NULL)
            capture->heap.figure[i] = sqlite3_column_int64(query, FIGURES + i);
    return capture;
}

GPtrArray *pm_spool_next(PmStore *store, const char *destination, PmPool *pool, gint64 *mark,
                         GError **error)
{
    gint64 sent;
    if (!seal(store, destination, &sent, mark, error))
        return NULL;
    g_autoptr(GPtrArray) captures = pm_capture_list_create();
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool);
    pm_db_begin(store, FALSE);
    sqlite3_stmt *query = pm_db_query(store, select_captures, "ii", sent, *mark);
    while (pm_db_next(store, query)) {
        PmCapture *capture = capture_of_row(query, pool);
        g_ptr_array_add(captures, capture);
        load_samples(store, loader, pool, sqlite3_column_int64(query, 0), capture);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&captures) : NULL;
}

gboolean pm_spool_acknowledge(PmStore *store, const char *destination, gint64 mark, GError **error)
{
    pm_db_run(store, "UPDATE uploads SET sent = max(sent, ?) WHERE destination = ?", "it", mark,
              destination);
    return pm_db_end(store, error);
}
