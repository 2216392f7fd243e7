#include "heap/profile/saved_dumps.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/progress.h"
#include "heap/profile/dump_stacks.h"
#include "proc/offline_process.h"
#include "proc/root.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct PmSavedDumps {
    PmOfflineProcess offline;
    PmProcess *process;
    PmSpace *space;
    PmPool *pool;
    const char *maps; /* of the dump in hand */
    gint64 time_us;
};

static gsize read_nothing(const PmMemory *memory G_GNUC_UNUSED, guint64 address G_GNUC_UNUSED,
                          void *buffer G_GNUC_UNUSED, gsize size G_GNUC_UNUSED)
{
    return 0;
}

static int open_proc(const PmOfflineProcess *offline, const char *name)
{
    const char *maps = ((const PmSavedDumps *)offline)->maps;
    return pm_offline_process_file(g_str_equal(name, "maps") ? maps : NULL,
                                   maps ? strlen(maps) : 0);
}

static int open_path(const PmOfflineProcess *offline G_GNUC_UNUSED, const char *path)
{
    pm_autofd int handle = open(path, O_PATH | O_CLOEXEC);
    return pm_reopen_regular(handle);
}

/*
 * A dump has no build IDs. Device numbers and an inode number's upper half disagree on overlayfs,
 * and a file that is built anew often gets the number of the old one.
 */
static int open_mapped(const PmOfflineProcess *offline, const PmMapping *mapping)
{
    if (mapping->inode == 0)
        return -1;
    pm_autofd int fd = mapping->deleted ? -1 : open_path(offline, mapping->path);
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0 && (guint32)file.st_ino == (guint32)mapping->inode &&
        pm_heap_dump_file_time_us(&file) <= ((const PmSavedDumps *)offline)->time_us)
        return g_steal_fd(&fd);
    pm_log_once(
        "%s is missing, or is not the file that the process ran; its functions stay unnamed",
        mapping->path);
    return -1;
}

static int open_perf_map(const PmOfflineProcess *offline)
{
    const PmProcess *process = ((const PmSavedDumps *)offline)->process;
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", process->pid);
    return open_path(offline, path);
}

PmSavedDumps *pm_saved_dumps_create(PmBinaries *binaries, PmPool *pool)
{
    static const PmMemory no_memory = {read_nothing};
    PmSavedDumps *saved = g_new(PmSavedDumps, 1);
    *saved = (PmSavedDumps){{&no_memory, open_proc, open_path, open_mapped, open_perf_map},
                            .pool = pool};
    saved->process = pm_process_from_offline(&saved->offline);
    saved->space = pm_space_create(saved->process, binaries);
    return saved;
}

void pm_saved_dumps_destroy(PmSavedDumps *saved)
{
    pm_space_destroy(saved->space);
    pm_process_close(saved->process);
    g_free(saved);
}

gboolean pm_saved_dumps_add(PmSavedDumps *saved, const PmJemallocDump *dump,
                            const PmHeapDumpFile *file, PmHeapTimeline *timeline, GError **error)
{
    saved->maps = dump->maps;
    saved->time_us = file->time_us;
    gboolean has_map = dump->maps && pm_space_refresh(saved->space, NULL);
    saved->maps = NULL;
    if (!has_map && timeline->dumps == 0)
        return pm_fail(error, PM_ERROR_INVALID,
                       "%s has no MAPPED_LIBRARIES to name its addresses by: it is cut short, or "
                       "the process had no /proc",
                       file->name);
    if (timeline->dumps == 0) {
        timeline->pid = saved->process->pid = file->pid;
        timeline->program = g_strdup(pm_dump_stacks_program(pm_space_maps(saved->space)));
        g_free(saved->process->program);
        saved->process->program = g_strdup(timeline->program);
    }
    pm_heap_timeline_begin(timeline, file->time_us, dump->sample_bytes, file->is_at_exit);
    pm_dump_stacks_add(dump, saved->space, saved->pool, timeline);
    return TRUE;
}

static gboolean read_one(PmSavedDumps *saved, const char *path, PmHeapTimeline *timeline,
                         GError **error)
{
    PmHeapDumpFile file = {.name = (char *)path};
    pm_heap_dump_file_parse_name(path, NULL, &file);
    pm_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(PmJemallocDump) dump = pm_heap_dump_file_read_fd(fd, path, &file.time_us, error);
    return dump && pm_saved_dumps_add(saved, dump, &file, timeline, error);
}

static GArray *list_by_prefix(int directory, const char *prefix)
{
    const char *slash = strrchr(prefix, '/');
    g_autofree char *stem = g_strdup(slash ? slash + 1 : prefix);
    GArray *files = pm_heap_dump_files_list(directory, stem, 0);
    char *dot = strrchr(stem, '.');
    guint64 pid;
    if (files->len > 0 || !dot || !g_ascii_string_to_unsigned(dot + 1, 10, 1, G_MAXINT, &pid, NULL))
        return files;
    g_array_unref(files);
    *dot = '\0';
    return pm_heap_dump_files_list(directory, stem, (int)pid);
}

static gboolean check_one_process(const GArray *files, const char *prefix, GError **error)
{
    if (files->len == 0)
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "%s is not a file, and no dump is named %s.PID.*.heap", prefix, prefix);
    const PmHeapDumpFile *all = (const PmHeapDumpFile *)files->data, *newest = all + files->len - 1;
    for (const PmHeapDumpFile *file = all; file < newest; file++)
        if (file->pid_namespace != newest->pid_namespace)
            return pm_fail(
                error, PM_ERROR_USAGE,
                "the dumps are of several containers; for the latest, give --dumps %s.%lu", prefix,
                newest->pid_namespace);
    for (const PmHeapDumpFile *file = all; file < newest; file++)
        if (file->pid != newest->pid)
            return pm_fail(error, PM_ERROR_USAGE,
                           "the dumps are of several processes; for the latest, give --dumps %s.%d",
                           prefix, newest->pid);
    return TRUE;
}

static gboolean read_many(PmSavedDumps *saved, const char *prefix, PmHeapTimeline *timeline,
                          GError **error)
{
    g_autofree char *path = g_path_get_dirname(prefix);
    pm_autofd int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return pm_fail_errno(error, "cannot read %s", path);
    g_autoptr(GArray) files = list_by_prefix(directory, prefix);
    if (!check_one_process(files, prefix, error))
        return FALSE;
    pm_heap_dump_files_thin(files, PM_MAX_MOMENTS);
    for (guint i = 0; i < files->len; i++) {
        pm_progress_step("Reading dumps", i, files->len);
        const PmHeapDumpFile *file = &g_array_index(files, PmHeapDumpFile, i);
        g_autoptr(GError) problem = NULL;
        g_autoptr(PmJemallocDump) dump =
            pm_heap_dump_file_read(directory, file->name, NULL, &problem);
        if (!dump || !pm_saved_dumps_add(saved, dump, file, timeline, &problem))
            pm_log("passing over %s", problem->message);
    }
    pm_progress_clear();
    return timeline->dumps > 0 || pm_fail(error, PM_ERROR_FAILED, "no dump could be read");
}

PmHeapTimeline *pm_saved_dumps_read(const char *path, PmBinaries *binaries, PmPool *pool,
                                    GError **error)
{
    g_autoptr(PmHeapTimeline) timeline = pm_heap_timeline_create();
    g_autoptr(PmSavedDumps) saved = pm_saved_dumps_create(binaries, pool);
    /* A program's own path makes a natural prefix. */
    gboolean is_one =
        g_file_test(path, G_FILE_TEST_EXISTS) &&
        (g_str_has_suffix(path, ".heap") || !g_file_test(path, G_FILE_TEST_IS_EXECUTABLE));
    gboolean done = (is_one ? read_one : read_many)(saved, path, timeline, error);
    return done ? g_steal_pointer(&timeline) : NULL;
}
