#include "store/spool.h"

#include "store/db.h"
#include "store/loader.h"

/* A batch ends with the capture that takes it past either. */
enum { BATCH_ROWS = 4000, BATCH_FRAME_BYTES = 2 << 20 };

static gint64 choose_end(PmStore *store, gint64 after)
{
    sqlite3_stmt *query =
        pm_db_query(store, "SELECT id FROM captures WHERE id > ? ORDER BY id", "i", after);
    gint64 rows = 0, bytes = 0, end = after;
    while (rows < BATCH_ROWS && bytes < BATCH_FRAME_BYTES && pm_db_next(store, query)) {
        end = sqlite3_column_int64(query, 0);
        sqlite3_stmt *sizes =
            pm_db_query(store,
                        "SELECT count(*), sum(length(k.frames))"
                        " FROM (SELECT stack FROM samples WHERE capture = ?1 UNION ALL"
                        "       SELECT stack FROM allocations WHERE capture = ?1) used"
                        " CROSS JOIN stacks k ON k.id = used.stack",
                        "i", end);
        while (pm_db_next(store, sizes)) {
            rows += MAX(sqlite3_column_int64(sizes, 0), 1);
            bytes += sqlite3_column_int64(sizes, 1);
        }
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

GPtrArray *pm_spool_next(PmStore *store, const char *destination, PmPool *pool, gint64 *mark,
                         GError **error)
{
    gint64 sent;
    if (!seal(store, destination, &sent, mark, error))
        return NULL;
    g_autoptr(GPtrArray) captures = pm_capture_list_create();
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, "", PM_TYPE_WALL);
    pm_db_begin(store, FALSE);
    sqlite3_stmt *query = pm_db_query(store,
                                      "SELECT " PM_CAPTURE_COLUMNS
                                      " FROM captures c LEFT JOIN heaps h ON h.capture = c.id"
                                      " WHERE c.id > ? AND c.id <= ? ORDER BY c.id",
                                      "ii", sent, *mark);
    while (pm_db_next(store, query)) {
        PmCapture *capture = pm_loader_capture(loader, query);
        pm_loader_add_dump(loader, query, capture);
        g_ptr_array_add(captures, capture);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&captures) : NULL;
}

gboolean pm_spool_acknowledge(PmStore *store, const char *destination, gint64 mark, GError **error)
{
    pm_db_run(store, "UPDATE uploads SET sent = max(sent, ?) WHERE destination = ?", "it", mark,
              destination);
    return pm_db_end(store, error);
}
