#include "sampler/core_writer.h"

#include "base/draft.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "capture/snapshot.h"
#include "capture/stop.h"
#include "corefile/annex.h"
#include "corefile/luggage.h"
#include "corefile/notes.h"
#include "dotnet/runtime.h"
#include "gdb/dump.h"
#include "proc/refusal.h"
#include "sampler/managed_core.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { BLOCK = 4096, LEAST_HOLE = 16 * BLOCK, STAT_BLOCK = 512 };

typedef struct {
    PmSubject *subject;
    gboolean is_managed; /* then GDB is not needed */
    PmDraft *draft;
    PmGdbDumpEstimate estimate;
    GHashTable *luggage;
    json_t *facts;
    GError *error; /* from the time of the pause */
} Writer;

static void writer_deinit(Writer *writer)
{
    g_clear_pointer(&writer->draft, pm_draft_destroy);
    g_hash_table_unref(writer->luggage);
    json_decref(writer->facts);
    g_clear_error(&writer->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Writer, writer_deinit)

static json_t *read_thread_names(const PmProcess *process)
{
    json_t *names = json_object();
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(process->task_dir, tids);
    for (guint i = 0; i < tids->len; i++) {
        g_autofree char *tid = g_strdup_printf("%d", g_array_index(tids, int, i));
        g_autofree char *path = g_strconcat(tid, "/stat", NULL);
        PmStat stat;
        g_autofree char *name =
            pm_stat_read(process->task_dir, path, &stat) ? g_utf8_make_valid(stat.name, -1) : NULL;
        if (name)
            json_object_set_new(names, tid, json_string(name));
    }
    return names;
}

/* Runs beside GDB, so that these are of the same instant as the memory. */
static void note_instant(void *data)
{
    Writer *writer = data;
    PmProcess *process = writer->subject->process;
    if (!pm_process_check(process, &writer->error) ||
        !pm_space_refresh(writer->subject->space, &writer->error))
        return;
    json_object_set_new(writer->facts, "pid", json_integer(process->pid));
    json_object_set_new(writer->facts, "time_us", json_integer(g_get_real_time()));
    json_object_set_new(writer->facts, "threads", read_thread_names(process));
    pm_luggage_add_proc_file(writer->luggage, process, PM_ANNEX_MAPS);
    pm_luggage_add_perf_map(writer->luggage, process);
    pm_luggage_add_binaries(writer->luggage, writer->subject->space);
}

static void show_progress(void *data)
{
    const Writer *writer = data;
    struct stat file;
    if (fstat(writer->draft->fd, &file) == 0)
        pm_progress_step("Writing the core", MIN((guint64)file.st_size, writer->estimate.bytes),
                         writer->estimate.bytes);
}

static gboolean check_pause(const Writer *writer, gint64 limit, GError **error)
{
    return writer->estimate.pause <= limit ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "a core of %s would stop process %d for about %s, past the pause limit of %s.\n"
                   "Fix: raise --max-pause.",
                   pm_size_text(writer->estimate.bytes).text, writer->subject->process->pid,
                   pm_duration_text(writer->estimate.pause).text, pm_duration_text(limit).text);
}

static gboolean prepare(Writer *writer, const PmGdbSettings *settings, const char *path,
                        GError **error)
{
    PmProcess *process = writer->subject->process;
    if (!pm_stop_check_allowed(error) || !pm_refusal_check_untraced(process, error) ||
        !pm_snapshot_check_threads(process, process->stat.threads, error) ||
        !(writer->draft = pm_draft_create(path, error)) ||
        !(writer->is_managed ? pm_managed_core_estimate(process, &writer->estimate, error)
                             : pm_gdb_dump_estimate(settings, process, &writer->estimate, error)))
        return FALSE;
    /* Now, since GDB's reading adds to the resident set. */
    pm_luggage_add_proc_file(writer->luggage, process, PM_ANNEX_STATUS);
    pm_luggage_add_binaries(writer->luggage, writer->subject->space);
    const PmGdbDumpEstimate *estimate = &writer->estimate;
    if (pm_draft_check_space(writer->draft, estimate->bytes + pm_luggage_size(writer->luggage),
                             error) &&
        check_pause(writer, settings->pause_limit, error))
        return TRUE;
    if (estimate->reserved > estimate->bytes / 2)
        pm_log("process %d has only reserved %s of its core; GDB 18 skips that (--gdb PATH)",
               process->pid, pm_size_text(estimate->reserved).text);
    return FALSE;
}

/* GDB 13 writes out all that a process has only reserved. Zeros do no harm if they stay. */
static void punch_zeros(const PmCoreSegments *core)
{
    static const guint8 zeros[BLOCK];
    for (gsize start = 0, end = 0; start < core->size; start = end += BLOCK) {
        pm_progress_step("Dropping zeros", start, core->size);
        while (end + BLOCK <= core->size && memcmp(core->bytes + end, zeros, BLOCK) == 0)
            end += BLOCK;
        if (end - start >= LEAST_HOLE &&
            fallocate(core->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                      (off_t)(end - start)) != 0)
            return;
    }
}

static gboolean check_and_shrink(int fd, GError **error)
{
    g_autoptr(PmCoreSegments) core =
        pm_core_segments_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), "what GDB wrote", error);
    if (!core)
        return FALSE;
    PmCoreNotes notes = {0};
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(PmReplicaThread));
    gboolean is_sound = pm_core_notes_read(core, &notes, threads, error);
    pm_core_notes_deinit(&notes);
    if (is_sound)
        punch_zeros(core);
    else
        g_prefix_error(error, "cannot read what GDB wrote: ");
    return is_sound;
}

static gboolean finish(Writer *writer, gboolean was_in_time, GError **error)
{
    const PmDraft *draft = writer->draft;
    if (was_in_time && writer->error) {
        g_propagate_error(error, g_steal_pointer(&writer->error));
        return FALSE;
    }
    if (!check_and_shrink(draft->fd, error))
        return FALSE;
    if (!was_in_time)
        pm_log("GDB let the process go before its binaries were listed, so the core is without "
               "them; --core may need --root");
    else if (!pm_luggage_write(writer->luggage, writer->facts, draft->fd))
        return pm_fail_errno(error, "cannot write %s", draft->path);
    return pm_draft_publish(draft, error);
}

static gboolean write_core(const PmGdbSettings *settings, PmSubject *subject, gboolean is_managed,
                           const char *path, PmCoreReport *report, GError **error)
{
    g_auto(Writer) writer = {subject, is_managed, .luggage = pm_luggage_create(),
                             .facts = json_object()};
    PmGdbSettings patient = *settings;
    patient.time_limit += settings->pause_limit;
    PmGdbHold hold = {&patient, subject->space, .errand = {note_instant, &writer},
                      .tick = show_progress};
    gboolean done =
        prepare(&writer, settings, path, error) &&
        (is_managed ? pm_managed_core_write(subject->process, &hold, writer.draft->fd, error)
                    : pm_gdb_dump(&hold, writer.draft->fd, error)) &&
        finish(&writer, hold.errand.was_in_time, error);
    pm_progress_clear();
    struct stat file = {0};
    if (done)
        fstat(writer.draft->fd, &file);
    *report = (PmCoreReport){hold.pause, (guint64)file.st_size,
                             (guint64)file.st_blocks * STAT_BLOCK, writer.estimate.left_out};
    return done;
}

gboolean pm_core_writer_run(const PmGdbSettings *settings, PmSubject *subject, const char *path,
                            PmCoreReport *report, GError **error)
{
    g_autoptr(GError) problem = NULL;
    gboolean is_managed = pm_dotnet_is_present(pm_space_maps(subject->space));
    if (write_core(settings, subject, is_managed, path, report, &problem))
        return TRUE;
    if (is_managed && report->pause > 0 && pm_error_is(problem, PM_ERROR_NOT_FOUND))
        return write_core(settings, subject, FALSE, path, report, error);
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}
