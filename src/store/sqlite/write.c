#include "store/sqlite/write.h"

#include "base/clock.h"
#include "profile/cpu_timeline.h"
#include "profile/experiments.h"
#include "protocol/packed_numbers.h"
#include "store/sqlite/db.h"
#include "store/sqlite/spool.h"

/* Row IDs are remembered for one transaction only, since pruning may remove the rows. */
typedef struct {
    PmStore *store;
    GHashTable *rows; /* of origins, stacks, frames and thread names */
    GHashTable *set_rows;
} Writer;

typedef gint64 (*Interner)(Writer *writer, const void *item);

static gint64 remember(Writer *writer, GHashTable *rows, const void *item, Interner intern)
{
    gsize row = GPOINTER_TO_SIZE(g_hash_table_lookup(rows, item));
    if (row == 0) {
        row = (gsize)intern(writer, item);
        g_hash_table_insert(rows, (void *)item, GSIZE_TO_POINTER(row));
    }
    return (gint64)row;
}

static gint64 intern_origin(Writer *writer, const void *item)
{
    const PmOrigin *origin = item;
    g_autoptr(GString) labels = pm_json_compact(origin->labels);
    pm_db_run(writer->store,
              "INSERT OR IGNORE INTO processes (hash, pid, program, labels) VALUES (?, ?, ?, ?)",
              "iitt", origin->id, (gint64)origin->pid, origin->program, labels->str);
    return pm_db_run(writer->store, "SELECT id FROM processes WHERE hash = ?", "i", origin->id);
}

static gint64 intern_function(PmStore *store, const PmFrame *frame)
{
    const char *texts[] = {frame->function, frame->file, frame->module, frame->build_id,
                           frame->runtime};
    GChecksum *fields = pm_id_begin();
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        pm_id_add_text(fields, texts[i]);
    PmId hash = pm_id_finish(fields);
    gint64 row = pm_db_run(store, "SELECT id FROM functions WHERE hash = ?", "i", hash);
    if (row != 0)
        return row;
    pm_db_run(store, "INSERT INTO functions VALUES (NULL, ?, ?, ?, ?, ?, ?)", "ittttt", hash,
              frame->function, frame->file, frame->module, frame->build_id, frame->runtime);
    return sqlite3_last_insert_rowid(store->db);
}

static gint64 intern_frame(Writer *writer, const void *item)
{
    const PmFrame *frame = item;
    PmId hash = pm_frame_id(frame);
    gint64 row = pm_db_run(writer->store, "SELECT id FROM locations WHERE hash = ?", "i", hash);
    if (row != 0)
        return row;
    gint64 function = intern_function(writer->store, frame);
    pm_db_run(writer->store, "INSERT INTO locations VALUES (NULL, ?, ?, ?, ?, ?)", "iiiii", hash,
              function, (gint64)frame->line, (gint64)frame->flags, (gint64)frame->address);
    return sqlite3_last_insert_rowid(writer->store->db);
}

/* The rows of the stack's frames from `first` up to `end`, as a JSON array. */
static GString *intern_frames(Writer *writer, const PmStack *stack, guint first, guint end)
{
    PmListWriter list = pm_list_begin(g_string_new(NULL), FALSE);
    for (guint i = first; i < end; i++)
        pm_list_add_whole(&list,
                          (guint64)remember(writer, writer->rows, stack->frames[i], intern_frame));
    pm_list_end(&list);
    return list.out;
}

static gint64 intern_callers(Writer *writer, const PmStack *stack, guint first)
{
    GChecksum *fields = pm_id_begin();
    for (guint i = first; i < stack->depth; i++)
        pm_id_add_number(fields, pm_frame_id(stack->frames[i]));
    PmId hash = pm_id_finish(fields);
    gint64 row = pm_db_run(writer->store, "SELECT id FROM callers WHERE hash = ?", "i", hash);
    if (row != 0)
        return row;
    g_autoptr(GString) frames = intern_frames(writer, stack, first, stack->depth);
    pm_db_run(writer->store, "INSERT INTO callers VALUES (NULL, ?, ?)", "it", hash, frames->str);
    return sqlite3_last_insert_rowid(writer->store->db);
}

/* The frames that are not shared: up to the first that is no inlined call, if that has a place. */
static guint own_depth(const PmStack *stack)
{
    for (guint i = 0; i < stack->depth; i++)
        if (!(stack->frames[i]->flags & PM_FRAME_INLINED))
            return stack->frames[i]->build_id ? i + 1 : stack->depth;
    return stack->depth;
}

static gint64 intern_stack(Writer *writer, const void *item)
{
    const PmStack *stack = item;
    PmId hash = pm_stack_id(stack);
    gint64 row = pm_db_run(writer->store, "SELECT id FROM stacks WHERE hash = ?", "i", hash);
    if (row != 0)
        return row;
    guint own = own_depth(stack);
    g_autoptr(GString) frames = intern_frames(writer, stack, 0, own);
    gint64 callers = own < stack->depth ? intern_callers(writer, stack, own) : -1;
    pm_db_run(writer->store, "INSERT INTO stacks VALUES (NULL, ?, ?, ?, ?, ?)", "iitni", hash,
              (gint64)stack->complete, frames->str, callers, pm_stack_outline_id(stack));
    return sqlite3_last_insert_rowid(writer->store->db);
}

static gint64 intern_thread_name(Writer *writer, const void *name)
{
    pm_db_run(writer->store, "INSERT OR IGNORE INTO thread_names (name) VALUES (?)", "t", name);
    return pm_db_run(writer->store, "SELECT id FROM thread_names WHERE name = ?", "t", name);
}

static gint64 intern_set(Writer *writer, const void *set)
{
    g_autoptr(json_t) ids = pm_experiments_to_json(set);
    g_autoptr(GString) text = pm_json_compact(ids);
    pm_db_run(writer->store, "INSERT OR IGNORE INTO experiment_sets (experiments) VALUES (?)", "t",
              text->str);
    return pm_db_run(writer->store, "SELECT id FROM experiment_sets WHERE experiments = ?", "t",
                     text->str);
}

static void add_heap(PmStore *store, gint64 capture, const PmHeap *heap)
{
    const gint64 *figure = heap->figure;
    G_STATIC_ASSERT(PM_HEAP_NATIVE_COUNT == 8 && PM_HEAP_FIGURE_COUNT == 14);
    gboolean has_any = heap->allocator != NULL;
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        has_any |= figure[i] != PM_UNKNOWN;
    if (has_any)
        pm_db_run(store, "INSERT INTO heaps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "itnnnnnnnn",
                  capture, heap->allocator, figure[0], figure[1], figure[2], figure[3], figure[4],
                  figure[5], figure[6], figure[7]);
    const gint64 *managed = &figure[PM_HEAP_MANAGED];
    if (pm_heap_figures_used(figure) > PM_HEAP_NATIVE_COUNT)
        pm_db_run(store, "INSERT INTO managed_heaps VALUES (?, ?, ?, ?, ?, ?, ?)", "innnnnn",
                  capture, managed[0], managed[1], managed[2], managed[3], managed[4], managed[5]);
}

static void add_sample(Writer *writer, gint64 capture, const PmSample *sample)
{
    gint64 stack = remember(writer, writer->rows, sample->stack, intern_stack);
    gint64 name = remember(writer, writer->rows, sample->name, intern_thread_name);
    gint64 set = remember(writer, writer->set_rows, sample->experiments, intern_set);
    pm_db_run(writer->store,
              "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0))"
              " ON CONFLICT DO UPDATE SET count = count + excluded.count,"
              " cpu_seconds = nullif(ifnull(cpu_seconds, 0) + ifnull(excluded.cpu_seconds, 0), 0)",
              "iiiiiid", capture, stack, (gint64)sample->state, name, set, (gint64)sample->count,
              sample->cpu);
}

static void add_wait(Writer *writer, gint64 capture, const PmLockSample *sample)
{
    gint64 stack = remember(writer, writer->rows, sample->waiter, intern_stack);
    gint64 holder = remember(writer, writer->rows, sample->holder, intern_stack);
    gint64 name = remember(writer, writer->rows, sample->thread, intern_thread_name);
    gint64 set = remember(writer, writer->set_rows, sample->experiments, intern_set);
    pm_db_run(writer->store,
              "INSERT INTO waits VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
              " ON CONFLICT DO UPDATE SET count = count + excluded.count",
              "iiiiiiii", capture, stack, holder, name, set, (gint64)sample->kind,
              (gint64)sample->is_deadlocked, (gint64)sample->count);
}

static void add_usage(Writer *writer, gint64 capture, const PmUsageRow *row)
{
    const double *figure = row->usage.figure;
    G_STATIC_ASSERT(PM_USAGE_FIGURE_COUNT == 9);
    gint64 set = remember(writer, writer->set_rows, row->experiments, intern_set);
    pm_db_run(writer->store, "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "iiddddddddd", capture, set, figure[0], figure[1], figure[2], figure[3], figure[4],
              figure[5], figure[6], figure[7], figure[8]);
}

static void add_dump(Writer *writer, gint64 capture, const PmHeapDump *dump)
{
    gint64 set = remember(writer, writer->set_rows, dump->experiments, intern_set);
    pm_db_run(writer->store, "INSERT INTO dumps VALUES (?, ?, ?)", "iii", capture, set,
              dump->sample_bytes);
    for (guint i = 0; i < dump->allocations->len; i++) {
        const PmAllocation *live = &g_array_index(dump->allocations, PmAllocation, i);
        gint64 stack = remember(writer, writer->rows, live->stack, intern_stack);
        pm_db_run(writer->store,
                  "INSERT INTO allocations VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
                  " SET objects = min(objects + ?3, ?5), bytes = min(bytes + ?4, ?5)",
                  "iiiii", capture, stack, live->objects, live->bytes, PM_MAX_LIVE);
    }
}

/* `samples` is negative where the set has something else. */
static void index_set(Writer *writer, gint64 row, const PmCapture *capture, const char *experiments,
                      gint64 samples, gint64 dumps)
{
    gint64 set = remember(writer, writer->set_rows, experiments, intern_set);
    pm_db_run(writer->store,
              "INSERT INTO capture_sets SELECT ?1, ?2, ?3, json_extract(labels, '$.host'), ?4, ?5,"
              " json_extract(labels, '$.service'), NULL, NULL FROM processes WHERE id = ?6 ON "
              "CONFLICT DO UPDATE"
              " SET samples = coalesce(samples + ?4, samples, ?4), dumps = dumps + ?5",
              "iiinii", capture->time_us, row, set, samples, dumps,
              remember(writer, writer->rows, capture->origin, intern_origin));
}

static void index_sets(Writer *writer, gint64 row, const PmCapture *capture)
{
    const PmSample *samples = (const PmSample *)capture->samples->data;
    gint64 count = 0;
    for (guint i = 0; i < capture->samples->len; i++) {
        count += samples[i].count;
        if (i + 1 < capture->samples->len && samples[i + 1].experiments == samples[i].experiments)
            continue;
        index_set(writer, row, capture, samples[i].experiments, count, 0);
        count = 0;
    }
    for (guint i = 0; i < capture->usage->len; i++)
        index_set(writer, row, capture, g_array_index(capture->usage, PmUsageRow, i).experiments,
                  -1, 0);
    if (capture->dump)
        index_set(writer, row, capture, capture->dump->experiments, -1, 1);
}

static void index_cpu(Writer *writer, gint64 row, const PmCapture *capture)
{
    g_autoptr(GArray) sets = pm_capture_cpu_by_set(capture);
    double span = pm_usage_of_rows(capture->usage).figure[PM_USAGE_SPAN];
    for (guint i = 0; i < sets->len; i++) {
        const PmUsageRow *set = &g_array_index(sets, PmUsageRow, i);
        pm_db_run(writer->store,
                  "UPDATE capture_sets SET cpu_seconds = ?, span_seconds = ?"
                  " WHERE time_us = ? AND capture = ? AND experiment_set = ?",
                  "ddiii", set->usage.figure[PM_USAGE_CPU], span, capture->time_us, row,
                  remember(writer, writer->set_rows, set->experiments, intern_set));
    }
}

static gboolean add_capture(Writer *writer, const PmCapture *capture)
{
    gint64 process = remember(writer, writer->rows, capture->origin, intern_origin);
    gint64 period_us = pm_microseconds(capture->period);
    gboolean is_new = pm_db_insert(
        writer->store,
        "INSERT INTO captures (process, time_us, engine, pause_us, period_us, weight, seconds,"
        " instants, has_waits) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        "iitiiddii", process, capture->time_us, capture->engine, pm_microseconds(capture->pause),
        period_us, capture->weight, pm_sample_seconds(period_us * PM_MICROSECOND, capture->weight),
        (gint64)capture->instants, (gint64)(capture->lock_samples != NULL));
    if (!is_new)
        return FALSE;
    gint64 row = sqlite3_last_insert_rowid(writer->store->db);
    add_heap(writer->store, row, &capture->heap);
    for (guint i = 0; i < capture->samples->len; i++)
        add_sample(writer, row, &g_array_index(capture->samples, PmSample, i));
    for (guint i = 0; i < capture->usage->len; i++)
        add_usage(writer, row, &g_array_index(capture->usage, PmUsageRow, i));
    for (guint i = 0; capture->lock_samples && i < capture->lock_samples->len; i++)
        add_wait(writer, row, &g_array_index(capture->lock_samples, PmLockSample, i));
    if (capture->dump)
        add_dump(writer, row, capture->dump);
    index_sets(writer, row, capture);
    index_cpu(writer, row, capture);
    return TRUE;
}

/* Returns how many captures were new. It leaves the transaction open. */
static gint64 begin_adding(PmStore *store, void *const *intakes, guint count)
{
    gint64 added = 0;
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) set_rows = g_hash_table_new(NULL, NULL);
    Writer writer = {store, rows, set_rows};
    pm_db_begin(store, TRUE);
    for (guint i = 0; i < count; i++) {
        PmIntake *intake = intakes[i];
        intake->added = 0;
        for (guint k = 0; k < intake->captures->len; k++)
            intake->added += add_capture(&writer, intake->captures->pdata[k]) ? 1 : 0;
        added += intake->added;
    }
    return added;
}

gboolean pm_store_collect(PmStore *store, const GPtrArray *intakes, GError **error)
{
    gint64 added = begin_adding(store, intakes->pdata, intakes->len);
    if (added > 0)
        pm_spool_count(store, PM_COLLECTED_COUNTER, added);
    return pm_db_end(store, error);
}

gboolean pm_store_add(PmStore *store, const GPtrArray *captures, guint *added, GError **error)
{
    PmIntake intake = {captures};
    begin_adding(store, (void *[]){&intake}, 1);
    if (added)
        *added = intake.added;
    return pm_db_end(store, error);
}

char *pm_store_meter(PmStore *store, const PmCapture *capture, GError **error)
{
    pm_db_begin(store, FALSE);
    sqlite3_stmt *query =
        pm_db_query(store, "SELECT state FROM meters WHERE process = ?", "i", capture->origin->id);
    g_autofree char *state = g_strdup(pm_db_next(store, query) ? pm_db_text(query, 0) ?: "" : "");
    return pm_db_end(store, error) ? g_steal_pointer(&state) : NULL;
}

gboolean pm_store_add_metered(PmStore *store, PmCapture *capture, const char *state,
                              gint64 lifetime, guint *added, GError **error)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, capture);
    *added = (guint)begin_adding(store, (void *[]){&(PmIntake){alone}}, 1);
    pm_db_run(store, "DELETE FROM meters WHERE expires_us < ?", "i", capture->time_us);
    if (*added > 0)
        pm_db_run(store, "INSERT OR REPLACE INTO meters VALUES (?, ?, ?)", "iit",
                  capture->origin->id, capture->time_us + pm_microseconds(lifetime), state);
    return pm_db_end(store, error);
}
