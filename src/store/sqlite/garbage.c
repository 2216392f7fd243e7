/*
 * Mark and sweep, since an index from stacks to samples would double the store. Captures are marked
 * in the order of their IDs, which only grow, and a step deletes only if it finds all marked. So a
 * capture that arrives meanwhile keeps what it uses, even a stack that had no user before.
 */
#include "store/sqlite/garbage.h"

/* A table follows those that refer to it, so that no row is ever left without its parts. */
typedef enum { PROCESSES, NAMES, SETS, STACKS, CALLERS, FRAMES, FUNCTIONS, TABLE_COUNT } Table;

enum { STEP_CAPTURES = 32, STEP_ROWS = 512, WORD_BITS = 64 };

struct PmSweep {
    PmStore *store;
    gint64 data_version;
    GHashTable *used[TABLE_COUNT]; /* words of a bitmap of IDs, by their index */
    gint64 marked;                 /* the last capture */
    Table table;                   /* the one being swept, */
    gint64 swept;                  /* up to this row */
};

static gint64 data_version(PmStore *store)
{
    return pm_db_run(store, "PRAGMA data_version", "");
}

PmSweep *pm_sweep_create(PmStore *store)
{
    PmSweep *sweep = g_new(PmSweep, 1);
    *sweep = (PmSweep){store, data_version(store)};
    for (int table = 0; table < TABLE_COUNT; table++)
        sweep->used[table] = g_hash_table_new(NULL, NULL);
    return sweep;
}

void pm_sweep_destroy(PmSweep *sweep)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        g_hash_table_unref(sweep->used[table]);
    g_free(sweep);
}

gboolean pm_sweep_is_stale(const PmSweep *sweep)
{
    return data_version(sweep->store) != sweep->data_version;
}

static gsize word_of(const PmSweep *sweep, Table table, gsize id)
{
    return GPOINTER_TO_SIZE(
        g_hash_table_lookup(sweep->used[table], GSIZE_TO_POINTER(id / WORD_BITS)));
}

static gboolean is_used(const PmSweep *sweep, Table table, gsize id)
{
    return (word_of(sweep, table, id) >> id % WORD_BITS & 1) != 0;
}

/* A damaged stack must not keep the store from being pruned. */
#define FRAMES_OF(table)                                                                           \
    "SELECT value FROM " table                                                                     \
    " k, json_each(iif(json_valid(k.frames), k.frames, '[]')) WHERE k.id = ?"

static const struct {
    Table whole, part;
    const char *sql;
} parts[] = {
    {STACKS, FRAMES, FRAMES_OF("stacks")},
    {STACKS, CALLERS, "SELECT callers FROM stacks WHERE id = ?"},
    {CALLERS, FRAMES, FRAMES_OF("callers")},
    {FRAMES, FUNCTIONS, "SELECT function FROM locations WHERE id = ?"},
};

static void mark(PmSweep *sweep, Table table, gsize id)
{
    if (is_used(sweep, table, id))
        return;
    g_hash_table_insert(sweep->used[table], GSIZE_TO_POINTER(id / WORD_BITS),
                        GSIZE_TO_POINTER(word_of(sweep, table, id) | (gsize)1 << id % WORD_BITS));
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].whole != table)
            continue;
        sqlite3_stmt *rows = pm_db_query(sweep->store, parts[i].sql, "i", (gint64)id);
        while (pm_db_next(sweep->store, rows))
            mark(sweep, parts[i].part, (gsize)sqlite3_column_int64(rows, 0));
    }
}

/* Returns FALSE if all were marked already. */
static gboolean mark_captures(PmSweep *sweep)
{
    static const struct {
        const char *sql;
        Table columns[4];
    } uses[] = {
        {"SELECT process FROM captures WHERE id > ? AND id <= ?", {PROCESSES}},
        {"SELECT stack, thread_name, experiment_set FROM samples"
         " WHERE capture > ? AND capture <= ?",
         {STACKS, NAMES, SETS}},
        {"SELECT stack, holder_stack, thread_name, experiment_set FROM waits"
         " WHERE capture > ? AND capture <= ?",
         {STACKS, STACKS, NAMES, SETS}},
        {"SELECT experiment_set FROM dumps WHERE capture > ? AND capture <= ?", {SETS}},
        {"SELECT experiment_set FROM usage WHERE capture > ? AND capture <= ?", {SETS}},
        {"SELECT stack FROM allocations WHERE capture > ? AND capture <= ?", {STACKS}},
    };
    PmStore *store = sweep->store;
    gint64 last = pm_db_run(store, "SELECT id FROM captures WHERE id > ? ORDER BY id LIMIT ?", "ii",
                            sweep->marked, (gint64)STEP_CAPTURES);
    if (last == 0)
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(uses); i++) {
        sqlite3_stmt *query = pm_db_query(store, uses[i].sql, "ii", sweep->marked, last);
        while (pm_db_next(store, query))
            for (int column = 0; column < sqlite3_column_count(query); column++)
                mark(sweep, uses[i].columns[column], (gsize)sqlite3_column_int64(query, column));
    }
    sweep->marked = last;
    return TRUE;
}

#define SWEEP_OF(table)                                                                            \
    {                                                                                              \
        "SELECT id FROM " table " WHERE id > ? ORDER BY id LIMIT ?",                               \
            "DELETE FROM " table " WHERE id = ?"                                                   \
    }

static void sweep_rows(PmSweep *sweep)
{
    static const struct {
        const char *list, *drop;
    } tables[TABLE_COUNT] = {SWEEP_OF("processes"),       SWEEP_OF("thread_names"),
                             SWEEP_OF("experiment_sets"), SWEEP_OF("stacks"),
                             SWEEP_OF("callers"),         SWEEP_OF("locations"),
                             SWEEP_OF("functions")};
    PmStore *store = sweep->store;
    int rows = 0;
    sqlite3_stmt *query =
        pm_db_query(store, tables[sweep->table].list, "ii", sweep->swept, (gint64)STEP_ROWS);
    for (; pm_db_next(store, query); rows++) {
        sweep->swept = sqlite3_column_int64(query, 0);
        if (!is_used(sweep, sweep->table, (gsize)sweep->swept))
            pm_db_run(store, tables[sweep->table].drop, "i", sweep->swept);
    }
    if (rows < STEP_ROWS) {
        sweep->table++;
        sweep->swept = 0;
    }
}

/* Returns whether it gave back any space. */
static gboolean shrink(PmStore *store)
{
    static const char size[] = "PRAGMA page_count";
    gint64 before = pm_db_run(store, size, "");
    pm_db_script(store, "PRAGMA incremental_vacuum(256)");
    return pm_db_run(store, size, "") < before;
}

gboolean pm_sweep_step(PmSweep *sweep)
{
    if (sweep->table == TABLE_COUNT)
        return shrink(sweep->store);
    if (!mark_captures(sweep))
        sweep_rows(sweep);
    return TRUE;
}
