#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "protocol/checks.h"
#include "store/sqlite/db.h"
#include "store/sqlite/store.h"
#include "store/trace/trace_file.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    guint caller;
    const PmFrame *frame;
} Node;

typedef struct {
    PmStore *store;
    PmPool *pool;
    const PmTraceFilter *filter;
    PmTraceRun *run;
    GPtrArray *texts, *frames; /* by ID */
    GArray *nodes;
    GHashTable *traces;  /* by ID */
    GHashTable *refused; /* the sites whose stacks the filter does not take */
    GHashTable *merged;  /* where the listed allocations of a site and a key are being counted */
} Reader;

gboolean pm_is_trace_file(const char *path)
{
    enum { APPLICATION_ID_AT = 68 };
    pm_autofd int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char header[APPLICATION_ID_AT + sizeof(guint32)];
    return read(fd, header, sizeof header) == sizeof header &&
           pm_store_has_signature(header, sizeof header) &&
           memcmp(header + APPLICATION_ID_AT, &(guint32){GUINT32_TO_BE(PM_TRACE_APPLICATION_ID)},
                  sizeof(guint32)) == 0;
}

/* Out of range, it is damage, and 0. */
static gint64 below(const Reader *reader, sqlite3_stmt *row, int column, gint64 limit)
{
    gint64 value = sqlite3_column_int64(row, column);
    if (value >= 0 && value < limit)
        return value;
    pm_db_report_damage(reader->store, "a number is out of range");
    return 0;
}

static gint64 number(const Reader *reader, sqlite3_stmt *row, int column)
{
    return below(reader, row, column, G_MAXINT64 / 2 + 2);
}

static PmLiveSize amount_at(const Reader *reader, sqlite3_stmt *row, int column)
{
    return (PmLiveSize){(double)number(reader, row, column),
                        (double)number(reader, row, column + 1)};
}

static const char *text_at(const Reader *reader, sqlite3_stmt *row, int column)
{
    return reader->texts->pdata[below(reader, row, column, reader->texts->len)];
}

static void read_names(Reader *reader)
{
    PmStore *store = reader->store;
    sqlite3_stmt *row = pm_db_query(store, "SELECT text FROM texts ORDER BY id", "");
    while (pm_db_next(store, row))
        g_ptr_array_add(reader->texts, (void *)pm_pool_text(reader->pool, pm_db_text(row, 0)));
    row = pm_db_query(store,
                      "SELECT function, file, module, line, flags, build_id, address FROM frames "
                      "ORDER BY id",
                      "");
    while (pm_db_next(store, row)) {
        const char *build_id = text_at(reader, row, 5);
        PmFrame frame = {text_at(reader, row, 0) ?: "",
                         text_at(reader, row, 1),
                         text_at(reader, row, 2),
                         (int)below(reader, row, 3, G_MAXINT + 1L),
                         (guint)below(reader, row, 4, PM_FRAME_ALL_FLAGS + 1),
                         pm_check_build_id(build_id, NULL) ? build_id : NULL,
                         (guint64)sqlite3_column_int64(row, 6)};
        g_ptr_array_add(reader->frames, (void *)pm_pool_frame(reader->pool, &frame));
    }
    row = pm_db_query(store, "SELECT caller, frame - 1 FROM nodes ORDER BY id", "");
    while (pm_db_next(store, row)) {
        gint64 caller = below(reader, row, 0, reader->nodes->len);
        gint64 frame = below(reader, row, 1, reader->frames->len);
        if (!store->failure)
            g_array_append_val(reader->nodes,
                               ((Node){(guint)caller, reader->frames->pdata[frame]}));
    }
}

static const PmStack *stack_from(const Reader *reader, guint id, gboolean is_complete)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const Node *nodes = (const Node *)reader->nodes->data;
    for (; id != 0 && frames->len <= PM_MAX_DEPTH; id = nodes[id].caller)
        g_ptr_array_add(frames, (void *)nodes[id].frame);
    return pm_pool_stack(reader->pool, frames, is_complete);
}

static void read_sites(Reader *reader, PmTrace *trace)
{
    sqlite3_stmt *row = pm_db_query(reader->store,
                                    "SELECT node, complete, is_mapping, class, holds_freed, "
                                    "holds_unfreed, highest, per_hour FROM sites WHERE trace = ? "
                                    "ORDER BY id",
                                    "i", (gint64)trace->id);
    while (pm_db_next(reader->store, row)) {
        const PmStack *stack = stack_from(reader, (guint)below(reader, row, 0, reader->nodes->len),
                                          below(reader, row, 1, 2) == 1);
        PmTraceSite *site = pm_trace_add_site(trace, stack, below(reader, row, 2, 2) == 1);
        site->class = (PmSiteClass)below(reader, row, 3, PM_CLASS_COUNT);
        site->holds_freed = below(reader, row, 4, 2) == 1;
        site->holds_unfreed = below(reader, row, 5, 2) == 1;
        site->highest = (double)number(reader, row, 6);
        if (sqlite3_column_type(row, 7) != SQLITE_NULL)
            site->per_hour = (double)number(reader, row, 7);
        if (!pm_trace_filter_takes_stack(reader->filter, stack))
            g_hash_table_add(reader->refused, site);
    }
}

static PmTraceSite *site_at(const Reader *reader, const PmTrace *trace, sqlite3_stmt *row,
                            int column)
{
    gint64 index = below(reader, row, column, trace->sites->len);
    return reader->store->failure ? NULL : trace->sites->pdata[index];
}

static void read_levels(const Reader *reader, PmTrace *trace)
{
    PmStore *store = reader->store;
    sqlite3_stmt *row = pm_db_query(store,
                                    "SELECT time_us, bytes FROM moments WHERE trace = ? "
                                    "ORDER BY id LIMIT ?",
                                    "ii", (gint64)trace->id, (gint64)PM_MAX_MOMENTS);
    while (pm_db_next(store, row))
        g_array_append_val(trace->moments, ((PmPoint){below(reader, row, 0, G_MAXINT64 / 4000),
                                                      (double)number(reader, row, 1)}));
    row = pm_db_query(store,
                      "SELECT site, moment, calls, bytes FROM levels WHERE trace = ? "
                      "ORDER BY site, moment",
                      "i", (gint64)trace->id);
    for (PmTraceSite *site; pm_db_next(store, row) && (site = site_at(reader, trace, row, 0));)
        g_array_append_val(site->changes,
                           ((PmLevelChange){(guint)below(reader, row, 1, PM_MAX_MOMENTS),
                                            amount_at(reader, row, 2)}));
}

static void read_cohorts(const Reader *reader, const PmTrace *trace)
{
    sqlite3_stmt *row = pm_db_query(
        reader->store,
        "SELECT site, kind, thread, calls, bytes, held_calls, held_bytes, peak_calls, peak_bytes, "
        "size, size_spread, lifetime, lifetime_spread, born, born_spread FROM cohorts WHERE trace "
        "= ?",
        "i", (gint64)trace->id);
    gboolean lists = pm_trace_filter_has_bounds(reader->filter) && trace->sample_bytes == 0;
    for (PmTraceSite *site;
         pm_db_next(reader->store, row) && (site = site_at(reader, trace, row, 0));) {
        PmCohort cohort = {(PmCohortKind)below(reader, row, 1, PM_COHORT_UNFREED + 1),
                           (guint)below(reader, row, 2, trace->threads->len),
                           amount_at(reader, row, 3), amount_at(reader, row, 5),
                           amount_at(reader, row, 7)};
        for (int axis = 0; axis < PM_AXES; axis++) {
            cohort.least[axis] = below(reader, row, 9 + 2 * axis, G_MAXINT64 / 2);
            cohort.most[axis] = cohort.least[axis] + number(reader, row, 10 + 2 * axis);
        }
        if (reader->store->failure || g_hash_table_contains(reader->refused, site) ||
            (lists && cohort.kind != PM_COHORT_CULLED))
            continue;
        PmFilterVerdict verdict = pm_trace_filter_judge(reader->filter, trace, &cohort);
        if (verdict == PM_FILTER_IN)
            g_array_append_val(site->cohorts, cohort);
        else if (verdict == PM_FILTER_UNDECIDED)
            pm_live_size_add(&reader->run->undecided, cohort.all, 1);
    }
}

static PmTrace *trace_from(const Reader *reader, sqlite3_stmt *row)
{
    PmTrace *trace = pm_trace_create();
    trace->id = (guint)below(reader, row, 0, G_MAXUINT);
    trace->pid = sqlite3_column_int(row, 1);
    trace->parent_pid = sqlite3_column_int(row, 2);
    trace->program = pm_pool_text(reader->pool, pm_db_text(row, 3) ?: "");
    trace->note = pm_pool_text(reader->pool, pm_db_text(row, 4));
    while (trace->ending < PM_ENDING_RUNNING &&
           g_strcmp0(pm_ending_names[trace->ending], pm_db_text(row, 5)) != 0)
        trace->ending++;
    trace->status = sqlite3_column_int(row, 6);
    trace->began = number(reader, row, 7);
    trace->ended = number(reader, row, 8);
    trace->teardown = sqlite3_column_int64(row, 9);
    trace->peak_time[0] = number(reader, row, 10);
    trace->peak_time[1] = number(reader, row, 11);
    trace->sample_bytes = number(reader, row, 12);
    trace->allocated = amount_at(reader, row, 13);
    trace->unfreed = amount_at(reader, row, 15);
    trace->peak_bytes = (double)sqlite3_column_int64(row, 17);
    return trace;
}

static void read_traces(Reader *reader)
{
    PmStore *store = reader->store;
    sqlite3_stmt *row = pm_db_query(
        store,
        "SELECT id, pid, parent_pid, program, note, ending, coalesce(status, -1), began, ended, "
        "teardown, peak_time, mapped_peak_time, sample_bytes, calls, bytes, unfreed_calls, "
        "unfreed_bytes, coalesce(peak_bytes, -1) FROM traces WHERE ?1 IN (0, pid) ORDER BY id",
        "i", (gint64)reader->filter->pid);
    while (pm_db_next(store, row)) {
        PmTrace *trace = trace_from(reader, row);
        g_ptr_array_add(reader->run->traces, trace);
        g_hash_table_insert(reader->traces, GUINT_TO_POINTER(trace->id), trace);
        sqlite3_stmt *thread =
            pm_db_query(store, "SELECT tid, name FROM threads WHERE trace = ? ORDER BY id", "i",
                        (gint64)trace->id);
        while (pm_db_next(store, thread))
            g_array_append_val(
                trace->threads,
                ((PmTraceThread){sqlite3_column_int(thread, 0),
                                 pm_pool_text(reader->pool, pm_db_text(thread, 1) ?: "")}));
        read_sites(reader, trace);
        read_levels(reader, trace);
        read_cohorts(reader, trace);
    }
}

static void count_lifetime(const Reader *reader, PmTraceSite *site, const PmCohort *cohort)
{
    g_autofree char *key = g_strdup_printf("%p %lx", (void *)site, pm_cohort_key(cohort));
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(reader->merged, key));
    if (place > 0) {
        pm_cohort_merge(&g_array_index(site->cohorts, PmCohort, place - 1), cohort);
        return;
    }
    g_array_append_val(site->cohorts, *cohort);
    g_hash_table_insert(reader->merged, g_steal_pointer(&key),
                        GUINT_TO_POINTER(site->cohorts->len));
}

static void read_lifetimes(const Reader *reader)
{
    sqlite3_stmt *row = pm_db_query(reader->store,
                                    "SELECT trace, site, thread, size, born, "
                                    "coalesce(born + lifetime, -1), is_part FROM lifetimes",
                                    "");
    while (pm_db_next(reader->store, row)) {
        const PmTrace *trace =
            g_hash_table_lookup(reader->traces, GUINT_TO_POINTER(sqlite3_column_int(row, 0)));
        PmTraceSite *site = trace ? site_at(reader, trace, row, 1) : NULL;
        if (!site || g_hash_table_contains(reader->refused, site))
            continue;
        PmLifetime lifetime = {(guint)number(reader, row, 1),
                               (guint)below(reader, row, 2, trace->threads->len),
                               .size = (guint64)number(reader, row, 3),
                               number(reader, row, 4),
                               sqlite3_column_int64(row, 5),
                               below(reader, row, 6, 2) == 1};
        PmCohort cohort = pm_lifetime_cohort(&lifetime, trace);
        if (!reader->store->failure &&
            pm_trace_filter_judge(reader->filter, trace, &cohort) == PM_FILTER_IN)
            count_lifetime(reader, site, &cohort);
    }
}

static gboolean read_all(Reader *reader, GError **error)
{
    PmStore *store = reader->store;
    gint64 version = pm_db_run(store, "PRAGMA user_version", "");
    if (version > PM_TRACE_VERSION)
        return pm_fail(error, PM_ERROR_INVALID, "%s is a trace of version %ld, from a newer pmprof",
                       store->path, version);
    /* A view in the place of a table could run for ever. */
    if (pm_db_run(
            store,
            "SELECT count(*) FROM sqlite_schema WHERE type = 'view' AND name NOT GLOB 'v_*' AND "
            "name NOT GLOB 'site_*'",
            "") > 0)
        pm_db_report_damage(store, "a table has become a view");
    sqlite3_stmt *row = pm_db_query(store, "SELECT command, started_us, min_age FROM run", "");
    reader->run->command = "";
    if (pm_db_next(store, row)) {
        reader->run->command = pm_pool_text(reader->pool, pm_db_text(row, 0) ?: "");
        reader->run->started_us = number(reader, row, 1);
        reader->run->min_age = number(reader, row, 2);
    }
    read_names(reader);
    read_traces(reader);
    if (pm_trace_filter_has_bounds(reader->filter))
        read_lifetimes(reader);
    return pm_db_end(store, error) &&
           (reader->run->traces->len > 0 ||
            pm_fail(error, PM_ERROR_NOT_FOUND, "%s has no such process", store->path));
}

PmTraceRun *pm_trace_file_read(const char *path, const PmTraceFilter *filter, PmPool *pool,
                               GError **error)
{
    g_autoptr(PmStore) store = pm_db_create(path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    pm_db_open(store, absolute, SQLITE_OPEN_READONLY);
    if (!store->db || store->failure) {
        g_propagate_error(error, g_steal_pointer(&store->failure));
        return NULL;
    }
    g_autoptr(PmTraceRun) run = pm_trace_run_create();
    g_autofree char *description = pm_trace_filter_describe(filter);
    run->filter = pm_pool_text(pool, description);
    g_autoptr(GPtrArray) texts = g_ptr_array_new(), frames = g_ptr_array_new();
    g_autoptr(GArray) nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Node)), 1);
    g_autoptr(GHashTable) traces = g_hash_table_new(NULL, NULL),
                          refused = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) merged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_add(texts, NULL);
    Reader reader = {store, pool, filter, run, texts, frames, nodes, traces, refused, merged};
    return read_all(&reader, error) ? g_steal_pointer(&run) : NULL;
}
