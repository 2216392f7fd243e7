#include "corefile/corefile.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "corefile/areas.h"
#include "corefile/mapped_files.h"
#include "corefile/mappings.h"
#include "corefile/trailer.h"
#include "proc/offline_process.h"

#include <fcntl.h>
#include <unistd.h>

struct PmCoreFile {
    PmOfflineProcess offline;
    PmCoreSegments *segments;
    PmCoreNotes notes;
    json_t *trailer;
    GString *maps_text;
    PmCoreFiles files;
    PmMemorySnapshot *snapshot;
    GArray *joined_areas;
    PmProcess *process;
};

void pm_core_source_deinit(PmCoreSource *source)
{
    g_free(source->path);
    g_free(source->root);
    g_free(source->executable);
}

static int open_proc(const PmOfflineProcess *offline, const char *name)
{
    const PmCoreFile *core = (const PmCoreFile *)offline;
    if (!g_str_equal(name, PM_TRAILER_MAPS))
        return pm_core_files_open_part(&core->files, name);
    return pm_offline_process_file(core->maps_text->str, core->maps_text->len);
}

static int open_path(const PmOfflineProcess *offline, const char *path)
{
    return pm_core_files_open_path(&((const PmCoreFile *)offline)->files, path);
}

static int open_mapped(const PmOfflineProcess *offline, const PmMapping *mapping)
{
    return pm_core_files_open_mapped(&((const PmCoreFile *)offline)->files, mapping);
}

static int open_perf_map(const PmOfflineProcess *offline)
{
    const PmCoreFile *core = (const PmCoreFile *)offline;
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", core->process->pid);
    return core->trailer ? pm_core_files_open_part(&core->files, PM_TRAILER_PERF_MAP)
                         : pm_core_files_open_unchanged(&core->files, path);
}

/* A saved map tells how to put the areas together. Without one, they help to make up a map. */
static void add_memory(PmCoreFile *core)
{
    PmMemorySnapshot *snapshot = core->snapshot;
    gsize size;
    const guint8 *saved = pm_trailer_part(core->segments, core->trailer, PM_TRAILER_MAPS, &size);
    if (saved) {
        core->maps_text = g_string_new_len((const char *)saved, (gssize)size);
        snapshot->maps = pm_maps_parse(core->maps_text->str);
    }
    core->joined_areas = pm_core_areas_add(core->segments, snapshot->maps, snapshot);
    if (saved)
        return;
    core->maps_text = pm_core_mappings_text(core->segments, &core->notes, snapshot);
    snapshot->maps = pm_maps_parse(core->maps_text->str);
    if (core->notes.files->len == 0)
        pm_log("the core does not list its mapped files, so it gives no names. The kernel leaves "
               "out a list that is longer than kernel.core_file_note_size_limit.");
}

static void add_root_facts(const PmCoreFile *core)
{
    gsize size;
    const guint8 *listing =
        pm_trailer_part(core->segments, core->trailer, PM_TRAILER_KERNEL_POINTERS, &size);
    core->snapshot->kernel_pointers = listing ? g_bytes_new_static(listing, size) : NULL;
    core->snapshot->lacks_data = json_is_true(json_object_get(core->trailer, "lacks_data"));
    core->snapshot->unread_registers = (guint)pm_json_integer(core->trailer, "unread_registers");
}

static int compare_threads(const void *a, const void *b)
{
    return PM_COMPARE(((const PmFrozenThread *)a)->tid, ((const PmFrozenThread *)b)->tid);
}

/* A plain core has only the name of the first thread. */
static void name_threads(const PmCoreFile *core)
{
    GArray *threads = core->snapshot->threads;
    g_array_sort(threads, compare_threads);
    for (guint i = 0; i < threads->len; i++) {
        PmFrozenThread *thread = &g_array_index(threads, PmFrozenThread, i);
        g_autofree char *tid = g_strdup_printf("%d", thread->tid);
        const char *name =
            json_string_value(json_object_get(json_object_get(core->trailer, "threads"), tid));
        if (name || thread->tid == core->notes.pid)
            g_strlcpy(thread->name, name ? name : core->notes.name, sizeof thread->name);
    }
}

static void add_process(PmCoreFile *core)
{
    const PmCoreNotes *notes = &core->notes;
    const PmMapping *program = pm_maps_find(core->snapshot->maps, notes->entry_point);
    core->offline = (PmOfflineProcess){&core->snapshot->memory, open_proc, open_path, open_mapped,
                                       open_perf_map};
    PmProcess *process = core->process = pm_process_from_offline(&core->offline);
    /* GDB gives the ID of the thread that it attached to, if the first one had exited. */
    json_int_t pid = json_integer_value(json_object_get(core->trailer, "pid"));
    process->pid = pid > 0 && pid <= G_MAXINT ? (int)pid : notes->pid;
    process->uid = notes->uid;
    process->gid = notes->gid;
    process->program = g_strdup(program && *program->path ? program->path : notes->name);
    process->entry_point = notes->entry_point;
    process->at_random_address = process->stat.stack_start = notes->in_stack;
    process->stat.threads = (int)core->snapshot->threads->len;
    g_strlcpy(process->stat.name, notes->name, sizeof process->stat.name);
}

static gboolean open_inputs(PmCoreFile *core, const PmCoreSource *source, GError **error)
{
    const char *root = source->root ? source->root : "/";
    if ((core->files.root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return pm_fail_errno(error, "cannot use %s as the root", root);
    if (source->executable && access(source->executable, R_OK) != 0)
        return pm_fail_errno(error, "cannot read %s", source->executable);
    int fd = open(source->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return pm_fail_errno(error, "cannot read %s", source->path);
    if (!(core->segments = pm_core_segments_open(fd, source->path, error)))
        return FALSE;
    if (pm_core_notes_read(core->segments, &core->notes, core->snapshot->threads, error))
        return TRUE;
    g_prefix_error(error, "cannot read the core %s: ", source->path);
    return FALSE;
}

PmCoreFile *pm_core_file_open(const PmCoreSource *source, GError **error)
{
    g_autoptr(PmCoreFile) core = g_new0(PmCoreFile, 1);
    core->snapshot = pm_memory_snapshot_create(&core->files.memory);
    if (!open_inputs(core, source, error))
        return NULL;
    core->trailer = pm_trailer_read(core->segments);
    add_memory(core);
    add_root_facts(core);
    name_threads(core);
    core->files = (PmCoreFiles){.core = core->segments,
                                .trailer = core->trailer,
                                .snapshot = core->snapshot,
                                .root = core->files.root,
                                .root_name = source->root,
                                .executable = source->executable,
                                .entry_point = core->notes.entry_point};
    pm_core_files_init(&core->files);
    add_process(core);
    return g_steal_pointer(&core);
}

void pm_core_file_close(PmCoreFile *core)
{
    g_clear_pointer(&core->process, pm_process_close);
    pm_core_files_deinit(&core->files);
    pm_close(&core->files.root);
    pm_memory_snapshot_destroy(core->snapshot);
    g_clear_pointer(&core->joined_areas, g_array_unref);
    g_autoptr(GString) maps_text = core->maps_text;
    json_decref(core->trailer);
    pm_core_notes_deinit(&core->notes);
    g_clear_pointer(&core->segments, pm_core_segments_close);
    g_free(core);
}

PmProcess *pm_core_file_process(PmCoreFile *core)
{
    return core->process;
}

PmMemorySnapshot *pm_core_file_memory_snapshot(PmCoreFile *core)
{
    return core->snapshot;
}

PmSignal pm_core_file_signal(const PmCoreFile *core)
{
    return core->notes.signal;
}

gint64 pm_core_file_time_us(const PmCoreFile *core)
{
    json_int_t time_us = json_integer_value(json_object_get(core->trailer, "time_us"));
    return time_us > 0 ? time_us : PM_UNKNOWN;
}
