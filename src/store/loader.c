#include "store/loader.h"

#include "store/db.h"

#include <stdlib.h>

struct PmLoader {
    PmStore *store;
    PmPool *pool;
    GHashTable *frames, *stacks;
};

PmLoader *pm_loader_create(PmStore *store, PmPool *pool)
{
    PmLoader *loader = g_new(PmLoader, 1);
    *loader = (PmLoader){store, pool, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return loader;
}

void pm_loader_destroy(PmLoader *loader)
{
    g_hash_table_unref(loader->frames);
    g_hash_table_unref(loader->stacks);
    g_free(loader);
}

static const PmFrame *load_frame(PmLoader *loader, gint64 row)
{
    const PmFrame *known = g_hash_table_lookup(loader->frames, GSIZE_TO_POINTER(row));
    if (known)
        return known;
    sqlite3_stmt *query = pm_db_query(
        loader->store, "SELECT function, file, module, line, flags FROM frames WHERE id = ?", "i",
        row);
    PmFrame frame = {.function = ""};
    if (pm_db_next(loader->store, query))
        frame = (PmFrame){pm_db_text(query, 0), pm_db_text(query, 1), pm_db_text(query, 2),
                          sqlite3_column_int(query, 3), (guint)sqlite3_column_int(query, 4)};
    else
        pm_db_report_damage(loader->store, "a frame is missing");
    known = pm_pool_frame(loader->pool, &frame);
    g_hash_table_insert(loader->frames, GSIZE_TO_POINTER(row), (void *)known);
    return known;
}

const PmStack *pm_loader_stack(PmLoader *loader, gint64 row)
{
    const PmStack *known = g_hash_table_lookup(loader->stacks, GSIZE_TO_POINTER(row));
    if (known)
        return known;
    sqlite3_stmt *query =
        pm_db_query(loader->store, "SELECT complete, frames FROM stacks WHERE id = ?", "i", row);
    if (!pm_db_next(loader->store, query)) {
        pm_db_report_damage(loader->store, "a stack is missing");
        return pm_pool_stack(loader->pool, NULL, FALSE);
    }
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    /* "[3,1,2]" */
    for (char *at = (char *)pm_db_text(query, 1); *at && g_ascii_isdigit(at[1]);)
        g_ptr_array_add(frames, (void *)load_frame(loader, strtoll(at + 1, &at, 10)));
    known = pm_pool_stack(loader->pool, frames, sqlite3_column_int(query, 0));
    g_hash_table_insert(loader->stacks, GSIZE_TO_POINTER(row), (void *)known);
    return known;
}
