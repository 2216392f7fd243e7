/* The stop holds only what must be of one instant: the registers, the map, and a copy of memory. */
#include "corefile/writer/core_writer.h"

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "capture/snapshot.h"
#include "capture/stop.h"
#include "corefile/embedded_files.h"
#include "corefile/layout.h"
#include "corefile/notes_writer.h"
#include "corefile/page_writer.h"
#include "corefile/trailer.h"
#include "corefile/writer/core_registers.h"
#include "memory/freeze.h"
#include "memory/kernel_pointers.h"

#include <sys/stat.h>
#include <unistd.h>

#define STOP_TIME PM_MILLISECOND
#define THREAD_TIME (100 * PM_MICROSECOND)
#define RETRY_GAP (20 * PM_MILLISECOND)
#define PATIENCE (10 * PM_SECOND)

enum { NOTE_BYTES_A_THREAD = 4096, STAT_BLOCK = 512, MAX_STOPS = 50, MAX_FAILURES = 5 };

typedef struct {
    PmHeapTarget *target;
    PmAtomicFile *atomic_file;
    PmPageSelector *selector;
    PmPageWriter *copier;
    PmKernelHolders *holders;
    GHashTable *embedded;
    GByteArray *notes;
    PmFreezeTiming timing;
    /* These are of the last stop. */
    gboolean met_collection, has_copied;
    gint64 time_us;
    guint unread_registers;
    GArray *threads;    /* PmFrozenThread */
    GPtrArray *regsets; /* for each thread, a GByteArray of notes */
    PmPageSelection selection;
    GArray *loads; /* PmCoreLoad */
    guint64 loads_end;
} Writer;

static void writer_deinit(Writer *writer)
{
    g_clear_pointer(&writer->copier, pm_page_writer_close);
    g_clear_pointer(&writer->holders, pm_kernel_holders_destroy);
    g_clear_pointer(&writer->selector, pm_page_selector_close);
    g_clear_pointer(&writer->atomic_file, pm_atomic_file_destroy);
    g_clear_pointer(&writer->loads, g_array_unref);
    pm_page_selection_deinit(&writer->selection);
    g_hash_table_unref(writer->embedded);
    g_byte_array_unref(writer->notes);
    g_array_unref(writer->threads);
    g_ptr_array_unref(writer->regsets);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Writer, writer_deinit)

static gboolean check_space(Writer *writer, GError **error)
{
    const PmProcess *process = writer->target->process;
    /* Now, since reading the memory can add to the resident set. */
    pm_embedded_files_add_proc_file(writer->embedded, process, PM_TRAILER_STATUS);
    pm_embedded_files_add_binaries(writer->embedded, writer->target->space);
    guint64 notes = (guint64)process->stat.threads * NOTE_BYTES_A_THREAD;
    return pm_page_selector_run(writer->selector, PM_NEVER, &writer->selection, error) &&
           pm_atomic_file_check_space(
               writer->atomic_file,
               writer->selection.bytes + notes + pm_embedded_files_size(writer->embedded), error);
}

/* The work of the stop is timed while the process runs. */
static gboolean check_pause(Writer *writer, gint64 limit, GError **error)
{
    const PmProcess *process = writer->target->process;
    gint64 start = pm_now();
    if (!pm_page_selector_run(writer->selector, PM_NEVER, &writer->selection, error))
        return FALSE;
    gint64 pause = pm_now() - start + STOP_TIME + process->stat.threads * THREAD_TIME;
    writer->holders = pm_kernel_holders_find(process);
    pause += pm_kernel_holders_list(writer->holders, pm_now() + limit);
    pause += pm_page_writer_estimate(writer->copier, writer->selection.runs);
    return pause <= limit ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "a core of %s would stop process %d for about %s, past the pause limit of %s.\n"
                   "Fix: raise --max-pause.",
                   pm_size_text(writer->selection.bytes).text, process->pid,
                   pm_duration_text(pause).text, pm_duration_text(limit).text);
}

static gboolean prepare(Writer *writer, const char *path, gint64 max_pause, GError **error)
{
    PmProcess *process = writer->target->process;
    if (!pm_stop_check_allowed(error) || !pm_process_check_untraced(process, error) ||
        !pm_snapshot_check_threads(process, process->stat.threads, error) ||
        !(writer->atomic_file = pm_atomic_file_create(path, error)) ||
        !(writer->selector = pm_page_selector_open(process, error)) || !check_space(writer, error))
        return FALSE;
    writer->copier =
        pm_page_writer_open(process, writer->atomic_file->fd, writer->selection.bytes, error);
    return writer->copier && check_pause(writer, max_pause, error);
}

static gboolean discard_copy(Writer *writer, GError **error)
{
    writer->met_collection = writer->has_copied = FALSE;
    g_ptr_array_set_size(writer->regsets, 0);
    g_clear_pointer(&writer->loads, g_array_unref);
    pm_page_selection_deinit(&writer->selection);
    return ftruncate(writer->atomic_file->fd, 0) == 0 ||
           pm_fail_errno(error, "cannot write %s", writer->atomic_file->path);
}

static gboolean is_collecting(const Writer *writer, GError **error)
{
    return writer->timing.check_moment && !writer->timing.check_moment(writer->timing.data, error);
}

static gboolean copy_stopped(gint64 deadline, void *data, GError **error)
{
    Writer *writer = data;
    writer->met_collection = is_collecting(writer, error);
    if (writer->met_collection)
        return FALSE;
    writer->time_us = g_get_real_time();
    writer->unread_registers = pm_threads_unread_registers(writer->threads);
    for (guint i = 0; i < writer->threads->len; i++) {
        const PmFrozenThread *thread = &g_array_index(writer->threads, PmFrozenThread, i);
        g_ptr_array_add(writer->regsets, pm_core_read_regsets(thread));
    }
    if (!pm_process_check(writer->target->process, error) ||
        !pm_space_refresh(writer->target->space, error) ||
        !pm_page_selector_run(writer->selector, deadline, &writer->selection, error))
        return FALSE;
    pm_embedded_files_add_proc_file(writer->embedded, writer->target->process, PM_TRAILER_MAPS);
    writer->loads = pm_core_layout(&writer->selection, &writer->loads_end);
    writer->has_copied =
        pm_page_writer_copy(writer->copier, writer->selection.runs, deadline, error);
    if (writer->has_copied)
        pm_kernel_holders_list(writer->holders, deadline);
    return writer->has_copied;
}

/* A process that is stuck in a collection is worth a core too. */
static void await_collection(Writer *writer, int stops, gint64 give_up_at)
{
    while (is_collecting(writer, NULL) && pm_now() < give_up_at)
        pm_sleep(PM_MILLISECOND / 10);
    if (writer->timing.check_moment && (stops >= MAX_STOPS || pm_now() >= give_up_at)) {
        pm_log("process %d keeps collecting garbage, so its core may have stacks but no "
               "managed heap that can be read",
               writer->target->process->pid);
        writer->timing.check_moment = NULL;
    }
}

/* A thread that cannot be stopped harmlessly may wake in every try. The rest is still of use. */
static gboolean keep_last_copy(const Writer *writer, GError *problem, GError **error)
{
    if (writer->has_copied && pm_error_is(problem, PM_ERROR_UNAVAILABLE)) {
        pm_log("%s. Its stack in the core, and what it changed meanwhile, may be inconsistent",
               problem->message);
        return TRUE;
    }
    g_propagate_error(error, g_error_copy(problem));
    return FALSE;
}

/* A process with a runtime is stopped between two collections. `*longest` is of all the pauses. */
static gboolean stop_and_copy(Writer *writer, gint64 limit, gint64 *longest, GError **error)
{
    const PmRuntime *runtime = pm_runtime_of(writer->target->space);
    gint64 give_up_at = pm_now() + PATIENCE;
    if (runtime->type->core_timing)
        writer->timing = runtime->type->core_timing(runtime->state);
    for (int stops = 1, failures = 0; discard_copy(writer, error); stops++) {
        await_collection(writer, stops, give_up_at);
        PmFreezeRequest freeze = {
            writer->target->process, limit, &writer->timing, copy_stopped, writer, *longest};
        g_autoptr(GError) problem = NULL;
        gint64 pause;
        gboolean done = pm_freeze(&freeze, writer->threads, &pause, &problem);
        *longest = MAX(*longest, pause);
        failures += !writer->met_collection;
        if (done || !pm_error_is(problem, PM_ERROR_UNAVAILABLE) || failures == MAX_FAILURES)
            return done || keep_last_copy(writer, problem, error);
        if (!writer->met_collection)
            pm_sleep(RETRY_GAP);
    }
    return FALSE;
}

static gboolean write_memory(Writer *writer, GError **error)
{
    if (!pm_page_writer_flush(writer->copier, writer->selection.runs, error))
        return FALSE;
    g_clear_pointer(&writer->copier, pm_page_writer_close);
    return ftruncate(writer->atomic_file->fd, (off_t)writer->loads_end) == 0 ||
           pm_fail_errno(error, "cannot write %s", writer->atomic_file->path);
}

static gboolean write_description(const Writer *writer, GError **error)
{
    int fd = writer->atomic_file->fd;
    pm_core_registers_recover(writer->target->space, fd, writer->loads, writer->threads);
    pm_core_describe_files(writer->notes, writer->selection.smaps.maps);
    for (guint i = 0; i < writer->threads->len; i++)
        pm_core_describe_thread(writer->notes, &g_array_index(writer->threads, PmFrozenThread, i),
                                writer->regsets->pdata[i]);
    return pm_core_write_description(fd, writer->loads, writer->loads_end, writer->notes, error);
}

static json_t *list_thread_names(const GArray *threads)
{
    json_t *names = json_object();
    for (guint i = 0; i < threads->len; i++) {
        const PmFrozenThread *thread = &g_array_index(threads, PmFrozenThread, i);
        g_autofree char *tid = g_strdup_printf("%d", thread->tid);
        g_autofree char *name = g_utf8_make_valid(thread->name, -1);
        json_object_set_new(names, tid, json_string(name));
    }
    return names;
}

static gboolean lacks_data(const PmSmaps *smaps)
{
    for (guint i = 0; i < smaps->usages->len; i++) {
        const PmMappingUsage *usage = &g_array_index(smaps->usages, PmMappingUsage, i);
        /* The unchanged pages of a private mapping are its file's. */
        guint64 written =
            usage->swapped + (usage->mapping->shared ? usage->resident : usage->anonymous);
        if (!usage->is_dumped && written > 0 &&
            pm_mapping_may_hold_pointers(smaps->maps, usage->mapping))
            return TRUE;
    }
    return FALSE;
}

static gboolean write_trailer(const Writer *writer, GError **error)
{
    g_autoptr(json_t) facts = json_pack(
        "{si sI so sb si}", "pid", writer->target->process->pid, "time_us",
        (json_int_t)writer->time_us, "threads", list_thread_names(writer->threads), "lacks_data",
        lacks_data(&writer->selection.smaps), "unread_registers", (int)writer->unread_registers);
    return pm_trailer_write(writer->atomic_file->fd, writer->embedded, facts) ||
           pm_fail_errno(error, "cannot write %s", writer->atomic_file->path);
}

static gboolean finish(Writer *writer, PmCoreReport *report, GError **error)
{
    /* First, since the process may not live much longer. */
    GBytes *listing = pm_kernel_holders_finish(writer->holders);
    if (listing)
        g_hash_table_insert(writer->embedded, g_strdup(PM_TRAILER_KERNEL_POINTERS), listing);
    pm_embedded_files_add_perf_map(writer->embedded, writer->target->process);
    pm_embedded_files_add_binaries(writer->embedded, writer->target->space);
    if (!write_memory(writer, error) || !write_description(writer, error) ||
        !write_trailer(writer, error) || !pm_atomic_file_publish(writer->atomic_file, error))
        return FALSE;
    struct stat file = {0};
    fstat(writer->atomic_file->fd, &file);
    report->size = (guint64)file.st_size;
    report->size_on_disk = (guint64)file.st_blocks * STAT_BLOCK;
    report->left_out = pm_smaps_left_out(&writer->selection.smaps);
    report->unexamined = writer->selection.unexamined;
    return TRUE;
}

gboolean pm_core_writer_run(PmHeapTarget *target, const char *path, gint64 max_pause,
                            PmCoreReport *report, GError **error)
{
    g_auto(Writer) writer = {
        target,
        .embedded = pm_embedded_files_create(),
        .notes = pm_core_describe_process(target->process),
        .threads = g_array_new(FALSE, FALSE, sizeof(PmFrozenThread)),
        .regsets = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref),
    };
    *report = (PmCoreReport){0};
    gboolean done = prepare(&writer, path, max_pause, error) &&
                    stop_and_copy(&writer, max_pause, &report->pause, error) &&
                    finish(&writer, report, error);
    pm_progress_clear();
    return done;
}
