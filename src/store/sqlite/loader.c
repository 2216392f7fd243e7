#include "store/sqlite/loader.h"

#include "base/clock.h"
#include "base/quick_json.h"
#include "profile/experiments.h"
#include "protocol/checks.h"
#include "store/sqlite/db.h"
#include "store/sqlite/sample_rows.h"

#include <math.h>
#include <stdlib.h>

typedef enum { FRAMES, STACKS, NAMES, SETS, ORIGINS, TABLE_COUNT } Table;

/* PM_CAPTURE_COLUMNS */
enum { ROW, PROCESS, TIME, ENGINE, PAUSE, PERIOD, WEIGHT, INSTANTS, HAS_WAITS, ALLOCATOR, FIGURES };

enum { BLOCK_STACKS = 256 };

/* An outline is odd and an address is even. It is 0 if the store has no outline. */
typedef union {
    PmId outline;
    const PmStack *stack; /* once it has been needed */
} StackSlot;

struct PmLoader {
    PmStore *store;
    PmPool *pool;
    const char *experiments;
    PmType type;
    GHashTable *known[TABLE_COUNT]; /* by row ID */
    GHashTable *by_outline;         /* NULL unless lines are ignored */
    GHashTable *blocks;             /* likewise; arrays of StackSlot, by row ID / BLOCK_STACKS */
    struct {
        gint64 row;
        const void *item;
    } last[TABLE_COUNT]; /* most samples have the set of the one before */
    GPtrArray *origins;  /* it owns them, also those that are not remembered */
};

static const char unwanted_set[] = "";

static const void *load(PmLoader *loader, Table table, gint64 row);

PmLoader *pm_loader_create(PmStore *store, PmPool *pool, const char *experiments, PmType type)
{
    PmLoader *loader = g_new(PmLoader, 1);
    *loader = (PmLoader){store, pool, experiments, type};
    loader->origins = g_ptr_array_new_with_free_func((GDestroyNotify)pm_origin_unref);
    for (int table = 0; table < TABLE_COUNT; table++)
        loader->known[table] = g_hash_table_new(NULL, NULL);
    return loader;
}

/* A lock profile needs only the sets of the other samples. */
static gboolean wants_stack(const PmLoader *loader, PmState state)
{
    return pm_type_includes(loader->type, state) && !pm_type_is_of_locks(loader->type);
}

void pm_loader_ignore_lines(PmLoader *loader)
{
    loader->by_outline = g_hash_table_new(NULL, NULL);
    loader->blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void pm_loader_destroy(PmLoader *loader)
{
    g_clear_pointer(&loader->by_outline, g_hash_table_unref);
    g_clear_pointer(&loader->blocks, g_hash_table_unref);
    for (int table = 0; table < TABLE_COUNT; table++)
        g_hash_table_unref(loader->known[table]);
    g_ptr_array_unref(loader->origins);
    g_free(loader);
}

/* Of a column that is NOT NULL, which a damaged file need not heed. Empty if there is no row. */
static const char *text_of(sqlite3_stmt *query, int column)
{
    return query ? pm_db_text(query, column) ?: "" : "";
}

/* Each reader gets a query that stands on its row, or NULL if the row is missing. */
static const void *read_frame(PmLoader *loader, sqlite3_stmt *query)
{
    PmFrame frame = {.function = ""};
    if (query)
        frame = (PmFrame){text_of(query, 0),
                          pm_db_text(query, 1),
                          pm_db_text(query, 2),
                          sqlite3_column_int(query, 3),
                          (guint)sqlite3_column_int(query, 4),
                          pm_db_text(query, 5),
                          (guint64)sqlite3_column_int64(query, 6),
                          pm_db_text(query, 7)};
    if (!pm_check_build_id(frame.build_id, NULL)) {
        pm_db_report_damage(loader->store, "a frame has no valid build ID");
        frame.build_id = NULL;
    }
    return pm_pool_frame(loader->pool, &frame);
}

static const void *read_stack(PmLoader *loader, sqlite3_stmt *query)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    /* "[3,1,2]" */
    char *at = (char *)text_of(query, 1);
    while (*at == (frames->len == 0 ? '[' : ',') && g_ascii_isdigit(at[1]))
        g_ptr_array_add(frames, (void *)load(loader, FRAMES, strtoll(at + 1, &at, 10)));
    if (!g_str_equal(at, frames->len == 0 ? "[]" : "]"))
        pm_db_report_damage(loader->store, "a stack cannot be read");
    PmStack stack = {(const PmFrame *const *)frames->pdata, frames->len,
                     query && sqlite3_column_int(query, 0)};
    if (!loader->by_outline)
        return pm_pool_stack(loader->pool, frames, stack.complete);
    void *outline = GSIZE_TO_POINTER(pm_stack_outline_id(&stack));
    if (!g_hash_table_contains(loader->by_outline, outline))
        g_hash_table_insert(loader->by_outline, outline,
                            (void *)pm_pool_stack(loader->pool, frames, stack.complete));
    return g_hash_table_lookup(loader->by_outline, outline);
}

static const void *read_name(PmLoader *loader, sqlite3_stmt *query)
{
    return pm_pool_text(loader->pool, text_of(query, 0));
}

static const void *read_set(PmLoader *loader, sqlite3_stmt *query)
{
    g_autoptr(json_t) ids = json_loads(text_of(query, 0), 0, NULL);
    g_autofree char *set = ids ? pm_experiments_from_json(ids, NULL) : NULL;
    if (!set)
        pm_db_report_damage(loader->store, "a set of experiments cannot be read");
    return set && pm_experiments_include(set, loader->experiments) ? pm_pool_text(loader->pool, set)
                                                                   : unwanted_set;
}

static const void *read_origin(PmLoader *loader, sqlite3_stmt *query)
{
    const char *text = text_of(query, 3);
    g_autoptr(json_t) labels = pm_json_parse_quickly(text, strlen(text), NULL);
    if (!json_is_object(labels))
        pm_db_report_damage(loader->store, "the labels of a process cannot be read");
    PmOrigin *origin =
        pm_origin_create(query ? sqlite3_column_int64(query, 0) : 0,
                         query ? sqlite3_column_int(query, 1) : 0, text_of(query, 2), labels);
    g_ptr_array_add(loader->origins, origin);
    return origin;
}

/* A damaged row is not remembered, so that each capture that uses it is reported. */
static const void *load(PmLoader *loader, Table table, gint64 row)
{
    static const struct {
        const char *sql;
        const void *(*read)(PmLoader *loader, sqlite3_stmt *query);
    } tables[TABLE_COUNT] = {
        {"SELECT function, file, module, line, flags, build_id, address, runtime FROM frames WHERE "
         "id = ?",
         read_frame},
        {"SELECT complete, frames FROM whole_stacks WHERE id = ?", read_stack},
        {"SELECT name FROM thread_names WHERE id = ?", read_name},
        {"SELECT experiments FROM experiment_sets WHERE id = ?", read_set},
        {"SELECT hash, pid, program, labels FROM processes WHERE id = ?", read_origin},
    };
    if (loader->last[table].row == row && loader->last[table].item)
        return loader->last[table].item;
    const void *item = g_hash_table_lookup(loader->known[table], GSIZE_TO_POINTER(row));
    loader->last[table].row = row;
    if ((loader->last[table].item = item))
        return item;
    sqlite3_stmt *query = pm_db_query(loader->store, tables[table].sql, "i", row);
    if (!pm_db_next(loader->store, query)) {
        pm_db_report_damage(loader->store, "a row is missing that another refers to");
        query = NULL;
    }
    item = tables[table].read(loader, query);
    if (!loader->store->failure)
        g_hash_table_insert(loader->known[table], GSIZE_TO_POINTER(row), (void *)item);
    return item;
}

/* One search gives the outlines of the stacks with neighbouring row IDs. */
static StackSlot *find_slot(PmLoader *loader, gint64 row)
{
    guint64 number = (guint64)row / BLOCK_STACKS, first = number * BLOCK_STACKS;
    StackSlot *block = g_hash_table_lookup(loader->blocks, GSIZE_TO_POINTER(number));
    if (!block) {
        block = g_new0(StackSlot, BLOCK_STACKS);
        g_hash_table_insert(loader->blocks, GSIZE_TO_POINTER(number), block);
        sqlite3_stmt *rows =
            pm_db_query(loader->store, "SELECT id, outline FROM stacks WHERE id BETWEEN ? AND ?",
                        "ii", (gint64)first, (gint64)(first + BLOCK_STACKS - 1));
        while (pm_db_next(loader->store, rows)) {
            PmId outline = sqlite3_column_int64(rows, 1);
            block[(guint64)sqlite3_column_int64(rows, 0) % BLOCK_STACKS].outline =
                outline & 1 ? outline : 0;
        }
    }
    return &block[(guint64)row - first];
}

/* If lines are ignored, only the first stack of an outline is read. */
static const PmStack *load_stack(PmLoader *loader, gint64 row)
{
    if (!loader->blocks)
        return load(loader, STACKS, row);
    StackSlot *slot = find_slot(loader, row);
    if (slot->outline == 0 || slot->outline & 1)
        slot->stack = g_hash_table_lookup(loader->by_outline, GSIZE_TO_POINTER(slot->outline))
                          ?: load(loader, STACKS, row);
    return slot->stack;
}

const char *pm_loader_wanted_set(PmLoader *loader, gint64 set)
{
    const char *text = load(loader, SETS, set);
    return text == unwanted_set ? NULL : text;
}

const PmOrigin *pm_loader_process(PmLoader *loader, gint64 process)
{
    return load(loader, ORIGINS, process);
}

void pm_loader_forget_processes(PmLoader *loader)
{
    loader->last[ORIGINS].item = NULL;
    g_hash_table_remove_all(loader->known[ORIGINS]);
    g_ptr_array_set_size(loader->origins, 0);
}

static gboolean is_usage(double figure)
{
    return figure >= 0 && figure <= PM_MAX_USAGE;
}

static void load_usage(PmLoader *loader, gint64 row, GArray *rows)
{
    enum { SET = 1, FIRST_FIGURE };
    sqlite3_stmt *query =
        pm_db_query(loader->store, "SELECT * FROM usage WHERE capture = ?", "i", row);
    while (pm_db_next(loader->store, query)) {
        PmUsageRow usage = {load(loader, SETS, sqlite3_column_int64(query, SET))};
        for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++)
            if (!is_usage(usage.usage.figure[i] = sqlite3_column_double(query, FIRST_FIGURE + i)))
                pm_db_report_damage(loader->store, "a capture has no valid usage");
        if (usage.experiments != unwanted_set)
            g_array_append_val(rows, usage);
    }
}

static void load_samples(PmLoader *loader, gint64 capture, GArray *samples)
{
    guint count;
    const PmSampleRow *rows = pm_sample_rows_read(loader->store, capture, &count);
    for (guint i = 0; loader->blocks && i < count; i++)
        if (wants_stack(loader, (PmState)rows[i].state))
            __builtin_prefetch(find_slot(loader, rows[i].stack));
    for (guint i = 0; i < count && !loader->store->failure; i++) {
        PmSample sample = {.experiments = load(loader, SETS, rows[i].set),
                           .state = (PmState)rows[i].state,
                           .count = (guint)rows[i].count,
                           .cpu = rows[i].cpu};
        if (sample.experiments == unwanted_set)
            continue;
        sample.name = load(loader, NAMES, rows[i].name);
        if (sample.state >= PM_STATE_COUNT || (int)sample.count < (sample.cpu == 0) ||
            !is_usage(sample.cpu))
            pm_db_report_damage(loader->store, "a sample has no valid state or count");
        if (wants_stack(loader, sample.state))
            sample.stack = load_stack(loader, rows[i].stack);
        g_array_append_val(samples, sample);
    }
}

static gint64 read_duration(PmLoader *loader, sqlite3_stmt *query, int column)
{
    gint64 duration = 0;
    if (__builtin_mul_overflow(sqlite3_column_int64(query, column), PM_MICROSECOND, &duration))
        pm_db_report_damage(loader->store, "a capture has no valid pause or period");
    return duration;
}

PmCapture *pm_loader_capture(PmLoader *loader, sqlite3_stmt *query)
{
    PmCapture *capture =
        pm_capture_create((PmOrigin *)load(loader, ORIGINS, sqlite3_column_int64(query, PROCESS)));
    capture->time_us = sqlite3_column_int64(query, TIME);
    capture->engine = pm_pool_text(loader->pool, text_of(query, ENGINE));
    capture->pause = read_duration(loader, query, PAUSE);
    capture->period = read_duration(loader, query, PERIOD);
    capture->weight = sqlite3_column_double(query, WEIGHT);
    capture->instants = (guint)sqlite3_column_int(query, INSTANTS);
    if (!isfinite(capture->weight) || capture->instants < 1 || capture->instants > PM_MAX_INSTANTS)
        pm_db_report_damage(loader->store, "a capture has no valid weight");
    capture->heap.allocator = pm_pool_text(loader->pool, pm_db_text(query, ALLOCATOR));
    pm_db_read_known(query, FIGURES, PM_HEAP_FIGURE_COUNT, capture->heap.figure);
    if (loader->type != PM_TYPE_HEAP) {
        load_samples(loader, sqlite3_column_int64(query, ROW), capture->samples);
        load_usage(loader, sqlite3_column_int64(query, ROW), capture->usage);
    }
    return capture;
}

void pm_loader_add_dump(PmLoader *loader, sqlite3_stmt *query, PmCapture *capture)
{
    gint64 row = sqlite3_column_int64(query, ROW);
    sqlite3_stmt *dump =
        pm_db_query(loader->store,
                    "SELECT experiment_set, sample_bytes FROM dumps WHERE capture = ?", "i", row);
    if (!pm_db_next(loader->store, dump))
        return;
    const char *set = load(loader, SETS, sqlite3_column_int64(dump, 0));
    if (set == unwanted_set)
        return;
    pm_capture_add_dump(capture, set, sqlite3_column_int64(dump, 1));
    sqlite3_stmt *live = pm_db_query(
        loader->store, "SELECT stack, objects, bytes FROM allocations WHERE capture = ?", "i", row);
    while (pm_db_next(loader->store, live))
        pm_heap_dump_add(capture->dump, load_stack(loader, sqlite3_column_int64(live, 0)),
                         sqlite3_column_double(live, 1), sqlite3_column_double(live, 2));
}

void pm_loader_add_waits(PmLoader *loader, sqlite3_stmt *query, PmCapture *capture)
{
    enum { SET, KIND, THREAD, WAITER, HOLDER, COUNT, IS_DEADLOCKED };
    if (!sqlite3_column_int(query, HAS_WAITS))
        return;
    capture->lock_samples = g_array_new(FALSE, FALSE, sizeof(PmLockSample));
    sqlite3_stmt *rows =
        pm_db_query(loader->store,
                    "SELECT experiment_set, kind, thread_name, stack, holder_stack, count,"
                    " deadlocked FROM waits WHERE capture = ?",
                    "i", sqlite3_column_int64(query, ROW));
    while (pm_db_next(loader->store, rows)) {
        const char *set = load(loader, SETS, sqlite3_column_int64(rows, SET));
        if (set == unwanted_set)
            continue;
        PmLockSample sample = {(PmWaitKind)sqlite3_column_int(rows, KIND),
                               load(loader, NAMES, sqlite3_column_int64(rows, THREAD)),
                               set,
                               load_stack(loader, sqlite3_column_int64(rows, WAITER)),
                               load_stack(loader, sqlite3_column_int64(rows, HOLDER)),
                               (guint)sqlite3_column_int(rows, COUNT),
                               sqlite3_column_int(rows, IS_DEADLOCKED) != 0};
        if (!pm_wait_is_for_lock(sample.kind) || (int)sample.count < 1)
            pm_db_report_damage(loader->store, "a wait has no valid kind or count");
        g_array_append_val(capture->lock_samples, sample);
    }
}
