#include "store/managed.h"

#include "store/db.h"

enum { FIGURES = PM_HEAP_FIGURE_COUNT - PM_HEAP_MANAGED };

gboolean pm_managed_table_prepare(PmStore *store, GError **error)
{
    static const char script[] = {
#include "share/schema/managed.sql.inc"
    };
    if (!pm_db_has(store, "managed_heaps")) {
        pm_db_begin(store, TRUE);
        /* Another process may have got there first. */
        if (!pm_db_has(store, "managed_heaps"))
            pm_db_script(store, script);
    }
    return pm_db_end(store, error);
}

void pm_managed_table_add(PmStore *store, gint64 capture, const PmHeap *heap)
{
    const gint64 *figure = &heap->figure[PM_HEAP_MANAGED];
    G_STATIC_ASSERT(FIGURES == 6);
    if (pm_heap_figures_used(heap->figure) > PM_HEAP_NATIVE_COUNT)
        pm_db_run(store, "INSERT INTO managed_heaps VALUES (?, ?, ?, ?, ?, ?, ?)", "innnnnn",
                  capture, figure[0], figure[1], figure[2], figure[3], figure[4], figure[5]);
}

gboolean pm_managed_table_is_used(PmStore *store)
{
    return pm_db_has(store, "managed_heaps") &&
           pm_db_run(store, "SELECT 1 FROM managed_heaps LIMIT 1", "");
}

void pm_managed_table_read(PmStore *store, gint64 capture, PmHeap *heap)
{
    sqlite3_stmt *query =
        pm_db_query(store,
                    "SELECT managed_bytes, gen0_bytes, gen1_bytes, gen2_bytes, large_object_bytes,"
                    " pinned_object_bytes FROM managed_heaps WHERE capture = ?",
                    "i", capture);
    if (pm_db_next(store, query))
        pm_db_read_known(query, 0, FIGURES, &heap->figure[PM_HEAP_MANAGED]);
}
