#include "heap/profile/live_dumps.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "heap/allocator/allocator.h"
#include "heap/profile/dump_call.h"
#include "heap/profile/dump_files.h"
#include "heap/profile/dump_stacks.h"
#include "heap/profile/fair_dumps.h"
#include "heap/profile/malloc_conf.h"
#include "inject/caller.h"
#include "proc/root.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* A file with no map has no mark at its end, so it must have been left alone for this long. */
#define SETTLING_TIME G_TIME_SPAN_SECOND

struct PmHeapSource {
    PmSpace *space;
    PmPool *pool;
    PmCaller *caller; /* NULL if it reads files */
    gint64 patience;
    char *prefix;
    int directory;
    int inner_pid;
    guint64 pid_namespace;
    gint64 taken_us; /* the last file that was taken */
    guint64 taken_sequence;
    gboolean holds_binaries;
};

static gboolean fail_as_off(PmSpace *space, gboolean has_calls, GError **error)
{
    int pid = pm_space_process(space)->pid;
    const PmModule *libc = NULL;
    const PmAllocator *allocator = pm_allocator_detect(space, &libc);
    if (!allocator || !allocator->has_dumps)
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "process %d does not run on jemalloc, whose profiler records the stacks.\n"
                       "Fix: start it with 'pmprof-heap profile -- COMMAND', or with "
                       "LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true.",
                       pid);
    return pm_fail(error, PM_ERROR_FAILED,
                   "jemalloc's profiling is off in process %d, and can be turned on only at its "
                   "start.\nFix: restart it with %s=prof:true%s",
                   pid, pm_malloc_conf_variable(space),
                   has_calls ? "; its jemalloc must be built with --enable-prof."
                             : " and give --allow-calls, or add ,lg_prof_interval:30,prof_prefix:"
                               "/tmp/heap to have it write dumps by itself.");
}

static gboolean read_switch(const PmHeapSource *source, const char *name, guint8 *value,
                            GError **error)
{
    g_autoptr(GError) problem = NULL;
    *value = FALSE;
    if (pm_jemalloc_read(source->caller, source->space, name, value, sizeof *value, &problem) ||
        pm_error_is(problem, PM_ERROR_NOT_FOUND))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

static gboolean prepare_calls(PmHeapSource *source, const PmSamplerSettings *settings,
                              GError **error)
{
    source->caller = pm_caller_create(settings, source->space);
    source->patience = settings->call_patience;
    guint8 is_on, is_active;
    if (!read_switch(source, "opt.prof", &is_on, error))
        return FALSE;
    if (!is_on)
        return fail_as_off(source->space, TRUE, error);
    if (read_switch(source, "prof.active", &is_active, NULL) && !is_active)
        pm_log_once("process %d has prof_active off, so what it allocates now is in no profile",
                    pm_space_process(source->space)->pid);
    return TRUE;
}

static char *find_prefix(PmSpace *space, GError **error)
{
    g_auto(PmMallocConf) conf = {0};
    pm_malloc_conf_read(space, &conf);
    if (conf.is_profiling && conf.writes_dumps)
        return g_steal_pointer(&conf.prefix);
    if (!conf.is_profiling)
        fail_as_off(space, FALSE, error);
    else
        pm_fail(error, PM_ERROR_FAILED,
                "process %d profiles its heap, but writes no dumps by itself.\nFix: give "
                "--allow-calls, or restart it with lg_prof_interval:30 added to %s.",
                pm_space_process(space)->pid, pm_malloc_conf_variable(space));
    return NULL;
}

static gboolean prepare_files(PmHeapSource *source, const char *given, GError **error)
{
    const PmProcess *process = pm_space_process(source->space);
    g_autofree char *prefix = given ? g_strdup(given) : find_prefix(source->space, error);
    if (!prefix)
        return FALSE;
    source->inner_pid = pm_inner_id(process->pid);
    struct stat space = {0};
    fstatat(process->dir, "ns/pid", &space, 0);
    source->pid_namespace = space.st_ino;
    /* Older files are of another process with the same PID, as is usual in a container. */
    pm_heap_source_skip(source, (pm_process_start_seconds(process) - 1) * G_USEC_PER_SEC);
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", process->reader);
    g_autofree char *working = *prefix == '/' ? NULL : g_file_read_link(link, NULL);
    source->prefix = g_strconcat(working ? working : "", *prefix == '/' ? "" : "/", prefix, NULL);
    g_autofree char *path = g_path_get_dirname(source->prefix);
    pm_autofd int handle = pm_root_open_directory(process, path);
    source->directory = handle < 0 ? -1 : openat(handle, ".", O_RDONLY | O_CLOEXEC);
    return source->directory >= 0 ||
           pm_fail(error, PM_ERROR_FAILED, "cannot read %s, where process %d writes its dumps: %s",
                   path, process->pid, g_strerror(errno));
}

PmHeapSource *pm_heap_source_open(const PmSamplerSettings *settings, PmSpace *space, PmPool *pool,
                                  GError **error)
{
    g_autoptr(PmHeapSource) source = g_new(PmHeapSource, 1);
    *source = (PmHeapSource){space, pool, .directory = -1};
    gboolean is_ready = settings->allow_calls && !settings->dump_prefix
                            ? prepare_calls(source, settings, error)
                            : prepare_files(source, settings->dump_prefix, error);
    return is_ready ? g_steal_pointer(&source) : NULL;
}

void pm_heap_source_close(PmHeapSource *source)
{
    g_clear_pointer(&source->caller, pm_caller_destroy);
    pm_close(&source->directory);
    g_free(source->prefix);
    g_free(source);
}

const char *pm_heap_source_prefix(const PmHeapSource *source)
{
    return source->prefix;
}

gint64 pm_heap_source_pause(const PmHeapSource *source)
{
    return source->caller ? source->caller->pause : 0;
}

void pm_heap_source_skip(PmHeapSource *source, gint64 time_us)
{
    source->taken_us = MAX(source->taken_us, time_us);
    source->taken_sequence = G_MAXUINT64;
}

void pm_heap_source_hold_binaries(PmHeapSource *source)
{
    source->holds_binaries = TRUE;
    const GArray *mappings = pm_space_maps(source->space)->mappings;
    for (guint i = 0; i < mappings->len; i++)
        pm_space_module(source->space, g_array_index(mappings, PmMapping, i).start);
}

static void add(const PmHeapSource *source, const PmJemallocDump *dump, gint64 time_us,
                gboolean is_at_exit, PmHeapTimeline *timeline)
{
    if (timeline->dumps == 0) {
        timeline->pid = pm_space_process(source->space)->pid;
        timeline->program = g_strdup(pm_space_process(source->space)->program);
    }
    pm_heap_timeline_begin(timeline, time_us, dump->sample_bytes, is_at_exit);
    pm_dump_stacks_add(dump, source->space, source->pool, timeline);
}

static gboolean is_new(const PmHeapSource *source, const PmHeapDumpFile *file)
{
    return file->time_us != source->taken_us ? file->time_us > source->taken_us
                                             : file->sequence > source->taken_sequence;
}

/* Anyone can leave a file in /tmp, so only those of the process's user and of root count. */
static GArray *list_new_files(const PmHeapSource *source)
{
    GArray *files = pm_heap_dump_files_list(source->directory, strrchr(source->prefix, '/') + 1,
                                            source->inner_pid);
    PmHeapDumpFile *all = (PmHeapDumpFile *)files->data;
    guint count = 0;
    for (guint i = 0; i < files->len; i++) {
        PmHeapDumpFile file = all[i];
        if (is_new(source, &file) &&
            (file.pid_namespace == 0 || file.pid_namespace == source->pid_namespace) &&
            (file.owner == 0 || file.owner == pm_space_process(source->space)->uid)) {
            all[i] = all[count];
            all[count++] = file;
        }
    }
    return g_array_set_size(files, count);
}

static gboolean take_file(PmHeapSource *source, const PmHeapDumpFile *file,
                          PmHeapTimeline *timeline)
{
    g_autoptr(GError) problem = NULL;
    gint64 time_us;
    g_autoptr(PmJemallocDump) dump =
        pm_heap_dump_file_read(source->directory, file->name, &time_us, &problem);
    gboolean is_fresh = g_get_real_time() - file->time_us < SETTLING_TIME;
    if (!dump && !(is_fresh && pm_error_is(problem, PM_ERROR_UNAVAILABLE)))
        pm_log_once("passing over %s", problem->message);
    if (!dump || (!dump->maps && is_fresh && !file->is_at_exit) ||
        !pm_dump_stacks_fit(dump, source->space))
        return FALSE;
    add(source, dump, time_us, file->is_at_exit, timeline);
    source->taken_us = time_us;
    source->taken_sequence = file->sequence;
    return TRUE;
}

static void take_files(PmHeapSource *source, guint most, PmHeapTimeline *timeline)
{
    g_autoptr(GArray) files = list_new_files(source);
    /* The latest may be unfinished, and then the one before it stands in. */
    pm_heap_dump_files_thin(files, MAX(most, 2));
    const PmHeapDumpFile *all = (const PmHeapDumpFile *)files->data;
    if (most == 1 && files->len == 2 && take_file(source, &all[1], timeline))
        return;
    for (guint i = 0; i < MIN(files->len, most); i++)
        take_file(source, &all[i], timeline);
}

gboolean pm_heap_source_collect(PmHeapSource *source, guint most, PmHeapTimeline *timeline,
                                GError **error)
{
    gboolean is_alive = pm_space_refresh(source->space, error);
    if (is_alive && source->holds_binaries)
        pm_heap_source_hold_binaries(source);
    if (!source->caller && (is_alive || source->holds_binaries))
        take_files(source, most, timeline);
    if (!source->caller || !is_alive)
        return is_alive;
    if (!pm_dump_check_fair(pm_space_process(source->space), source->patience, error))
        return FALSE;
    gint64 time_us = g_get_real_time();
    g_autoptr(PmJemallocDump) dump = pm_dump_call(source->caller, source->space, error);
    if (dump)
        add(source, dump, time_us, FALSE, timeline);
    return dump != NULL;
}
