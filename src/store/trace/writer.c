#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/index.h"
#include "base/text.h"
#include "profile/allocator_frames.h"
#include "store/sqlite/db.h"
#include "store/sqlite/store.h"
#include "store/trace/trace_file.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>

/* Those whose levels are kept, of the highest and again of the growing ones. */
enum { MAIN_SITES = 16 };

static const char schema[] = {
#include "share/schema/trace-1.sql.inc"
};

struct PmTraceWriter {
    PmStore *store;
    char *partial; /* the path until it is whole */
    GHashTable *texts, *frames, *nodes;
};

PmTraceWriter *pm_trace_writer_create(const char *path, const PmTraceRun *run, GError **error)
{
    struct stat before;
    if (stat(path, &before) == 0 && !S_ISREG(before.st_mode)) {
        pm_fail(error, PM_ERROR_USAGE,
                "%s is not a regular file.\nFix: for a pipe, give --stream in place of -o.", path);
        return NULL;
    }
    g_autofree char *partial = g_strconcat(path, ".partial-XXXXXX", NULL);
    pm_autofd int fd = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0) {
        pm_fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    g_autoptr(PmTraceWriter) writer = g_new(PmTraceWriter, 1);
    *writer = (PmTraceWriter){pm_db_create(path), g_canonicalize_filename(partial, NULL),
                              g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                              g_hash_table_new(NULL, NULL)};
    pm_db_open(writer->store, writer->partial, SQLITE_OPEN_READWRITE);
    g_autofree char *pragmas =
        g_strdup_printf("PRAGMA page_size = 1024; PRAGMA journal_mode = OFF; PRAGMA locking_mode = "
                        "EXCLUSIVE; BEGIN;"
                        "PRAGMA application_id = %d; PRAGMA user_version = %d",
                        PM_TRACE_APPLICATION_ID, PM_TRACE_VERSION);
    pm_db_script(writer->store, pragmas);
    pm_db_script(writer->store, schema);
    pm_db_run(writer->store, "INSERT INTO run VALUES (?, ?, ?)", "tii", run->command,
              run->started_us, run->min_age);
    return pm_trace_writer_check(writer, error) ? g_steal_pointer(&writer) : NULL;
}

void pm_trace_writer_destroy(PmTraceWriter *writer)
{
    pm_store_close(writer->store);
    g_unlink(writer->partial);
    g_free(writer->partial);
    g_hash_table_unref(writer->texts);
    g_hash_table_unref(writer->frames);
    g_hash_table_unref(writer->nodes);
    g_free(writer);
}

gboolean pm_trace_writer_check(const PmTraceWriter *writer, GError **error)
{
    if (writer->store->failure)
        g_propagate_error(error, g_error_copy(writer->store->failure));
    return !writer->store->failure;
}

gboolean pm_trace_writer_finish(PmTraceWriter *writer, GError **error)
{
    return pm_db_end(writer->store, error) &&
           (g_rename(writer->partial, writer->store->path) == 0 ||
            pm_fail_errno(error, "cannot write %s", writer->store->path));
}

void pm_trace_writer_add_lifetime(PmTraceWriter *writer, guint trace, const PmLifetime *lifetime)
{
    pm_db_run(writer->store, "INSERT INTO lifetimes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "iiiiiini",
              (gint64)trace, (gint64)lifetime->site, (gint64)lifetime->thread, lifetime->address,
              lifetime->size, lifetime->born,
              lifetime->freed < 0 ? -1 : lifetime->freed - lifetime->born,
              (gint64)lifetime->is_part);
}

static gint64 text_id(PmTraceWriter *writer, const char *text)
{
    guint index;
    if (text && pm_index_assign(writer->texts, text, &index))
        pm_db_run(writer->store, "INSERT INTO texts VALUES (?, ?)", "it", index + 1L, text);
    return text ? index + 1L : 0;
}

static gint64 frame_id(PmTraceWriter *writer, const PmFrame *frame)
{
    guint index;
    if (pm_index_assign(writer->frames, frame, &index))
        pm_db_run(writer->store, "INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "iiiiiiii",
                  index + 1L, text_id(writer, frame->function), text_id(writer, frame->file),
                  (gint64)frame->line, text_id(writer, frame->module), (gint64)frame->flags,
                  text_id(writer, frame->build_id), frame->address);
    return index + 1L;
}

static gint64 node_id(PmTraceWriter *writer, const PmStack *stack)
{
    gint64 caller = 0;
    for (guint i = stack->depth; i-- > 0;) {
        gint64 frame = frame_id(writer, stack->frames[i]);
        guint index;
        if (pm_index_assign(writer->nodes, pm_index_pair((guint)caller, (guint)frame), &index))
            pm_db_run(writer->store, "INSERT INTO nodes VALUES (?, ?, ?)", "iii", index + 1L,
                      caller, frame);
        caller = index + 1L;
    }
    return caller;
}

static gint64 whole(double value)
{
    return isnan(value) ? -1 : llround(fmin(value, 0x1p62));
}

static void add_site(PmTraceWriter *writer, gint64 trace, gint64 id, const PmTraceSite *site)
{
    const PmStack *stack = site->stack;
    gint64 node = node_id(writer, stack);
    gint64 leaf = stack->depth > 0 ? frame_id(writer, stack->frames[pm_allocation_leaf(stack)]) : 0;
    pm_db_run(writer->store, "INSERT INTO sites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "iiiiiiiiiin", trace, id, node, leaf, (gint64)stack->complete,
              (gint64)site->is_mapping, (gint64)site->class, (gint64)site->holds_freed,
              (gint64)site->holds_unfreed, whole(site->highest), whole(site->per_hour));
    for (guint i = 0; i < site->cohorts->len; i++) {
        const PmCohort *cohort = &g_array_index(site->cohorts, PmCohort, i);
        const gint64 *least = cohort->least, *most = cohort->most;
        pm_db_run(writer->store,
                  "INSERT INTO cohorts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  "iiiiiiiiiiiiiiiii", trace, id, (gint64)i, (gint64)cohort->kind,
                  (gint64)cohort->thread, whole(cohort->all.objects), whole(cohort->all.bytes),
                  whole(cohort->held.objects), whole(cohort->held.bytes),
                  whole(cohort->at_peak.objects), whole(cohort->at_peak.bytes), least[0],
                  most[0] - least[0], least[1], most[1] - least[1], least[2], most[2] - least[2]);
    }
}

static int compare_highest(const void *left, const void *right, void *sites)
{
    const PmTraceSite *const *all = sites;
    return PM_COMPARE(all[*(const guint *)right]->highest, all[*(const guint *)left]->highest);
}

static void add_levels(PmTraceWriter *writer, const PmTrace *trace)
{
    for (guint i = 0; i < trace->moments->len; i++) {
        const PmPoint *moment = &g_array_index(trace->moments, PmPoint, i);
        pm_db_run(writer->store, "INSERT INTO moments VALUES (?, ?, ?, ?)", "iiii",
                  (gint64)trace->id, (gint64)i, moment->time_us, whole(moment->value));
    }
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(guint), trace->sites->len);
    for (guint i = 0; i < trace->sites->len; i++)
        if (!((const PmTraceSite *)trace->sites->pdata[i])->is_mapping)
            g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_highest, trace->sites->pdata);
    for (guint i = 0, growing = 0; i < order->len; i++) {
        guint id = g_array_index(order, guint, i);
        const PmTraceSite *site = trace->sites->pdata[id];
        if (i >= MAIN_SITES && (isnan(site->per_hour) || growing++ >= MAIN_SITES))
            continue;
        for (guint j = 0; j < site->changes->len; j++) {
            const PmLevelChange *change = &g_array_index(site->changes, PmLevelChange, j);
            pm_db_run(writer->store, "INSERT INTO levels VALUES (?, ?, ?, ?, ?)", "iiiii",
                      (gint64)trace->id, (gint64)id, (gint64)change->moment,
                      whole(change->level.objects), whole(change->level.bytes));
        }
    }
}

void pm_trace_writer_add_trace(PmTraceWriter *writer, const PmTrace *trace)
{
    gint64 id = trace->id;
    pm_db_run(writer->store,
              "INSERT INTO traces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "iiitttniiiiiiiiiin", id, (gint64)trace->pid, (gint64)trace->parent_pid,
              trace->program, trace->note, pm_ending_names[trace->ending], (gint64)trace->status,
              trace->began, trace->ended, trace->teardown, trace->peak_time[0], trace->peak_time[1],
              trace->sample_bytes, whole(trace->allocated.objects), whole(trace->allocated.bytes),
              whole(trace->unfreed.objects), whole(trace->unfreed.bytes), whole(trace->peak_bytes));
    for (guint i = 0; i < trace->threads->len; i++) {
        const PmTraceThread *thread = &g_array_index(trace->threads, PmTraceThread, i);
        pm_db_run(writer->store, "INSERT INTO threads VALUES (?, ?, ?, ?)", "iiit", id, (gint64)i,
                  (gint64)thread->tid, thread->name);
    }
    for (guint i = 0; i < trace->sites->len; i++)
        add_site(writer, id, i, trace->sites->pdata[i]);
    add_levels(writer, trace);
}
