#include "heap/profile/own_profiler.h"

#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "heap/profile/command_directory.h"

#include <string.h>
#include <unistd.h>

#define POLL_GAP (20 * PM_MILLISECOND)

enum { BITS_OF_BYTES_BETWEEN_DUMPS = 26 };

typedef struct {
    PmHeapTimeline *timeline;
    PmSavedDumps *saved;
} Process;

typedef struct {
    PmBinaries *binaries;
    PmPool *pool;
    int directory;
    GHashTable *processes; /* by PID */
    GPtrArray *timelines;
} Run;

static void process_destroy(void *process)
{
    pm_saved_dumps_destroy(((Process *)process)->saved);
    g_free(process);
}

static gboolean set_environment(const char *directory, guint64 sample_bytes, GError **error)
{
    if (strchr(directory, ','))
        return pm_fail(error, PM_ERROR_USAGE, "jemalloc cannot take a TMPDIR that has a comma");
    g_autofree char *options = g_strdup_printf(
        "prof:true,prof_active:true,prof_accum:true,prof_final:true,lg_prof_sample:%d,"
        "lg_prof_interval:%d,prof_prefix:%s/heap",
        g_bit_nth_msf(sample_bytes, -1), BITS_OF_BYTES_BETWEEN_DUMPS, directory);
    static const char *const variables[] = {"MALLOC_CONF", "JE_MALLOC_CONF", "_RJEM_MALLOC_CONF"};
    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++)
        pm_command_extend_variable(variables[i], ",", options, FALSE);
    return TRUE;
}

static gboolean add(Run *run, const PmJemallocDump *dump, const PmHeapDumpFile *file,
                    GError **error)
{
    Process *process = g_hash_table_lookup(run->processes, GINT_TO_POINTER(file->pid));
    if (process && !process->timeline->has_exit)
        return pm_saved_dumps_add(process->saved, dump, file, process->timeline, error);
    g_autoptr(PmHeapTimeline) timeline = pm_heap_timeline_create();
    g_autoptr(PmSavedDumps) saved = pm_saved_dumps_create(run->binaries, run->pool);
    if (!pm_saved_dumps_add(saved, dump, file, timeline, error))
        return FALSE;
    g_hash_table_insert(run->processes, GINT_TO_POINTER(file->pid),
                        g_memdup2(&(Process){timeline, g_steal_pointer(&saved)}, sizeof(Process)));
    g_ptr_array_add(run->timelines, g_steal_pointer(&timeline));
    return TRUE;
}

/* While the command runs, a dump that has no map yet is still being written. */
static void take_all(Run *run, gboolean has_ended)
{
    g_autoptr(GArray) files = pm_heap_dump_files_list(run->directory, NULL, 0);
    for (guint i = 0; i < files->len; i++) {
        const PmHeapDumpFile *file = &g_array_index(files, PmHeapDumpFile, i);
        g_autoptr(GError) problem = NULL;
        g_autoptr(PmJemallocDump) dump =
            pm_heap_dump_file_read(run->directory, file->name, NULL, &problem);
        if (!has_ended && (!dump || !dump->maps) &&
            g_get_real_time() - file->time_us < G_USEC_PER_SEC)
            return;
        if (!dump || !add(run, dump, file, &problem))
            pm_log_once("passing over %s", problem->message);
        unlinkat(run->directory, file->name, 0);
    }
}

static gboolean attend(Run *run, char **argv, int *exit_status, GError **error)
{
    sigset_t blocked, before;
    pm_command_block_signals(&blocked, &before);
    pid_t command = pm_command_start_for_status(argv, &before, exit_status, error);
    if (command < 0)
        return FALSE;
    const struct timespec gap = pm_timespec(POLL_GAP);
    siginfo_t signal;
    while (sigtimedwait(&blocked, &signal, &gap) < 0 ||
           pm_command_handle_signal(command, &signal, NULL))
        take_all(run, FALSE);
    *exit_status = pm_command_wait(command, &blocked);
    take_all(run, TRUE);
    return run->timelines->len > 0 ||
           pm_fail(error, PM_ERROR_FAILED,
                   "the jemalloc that is linked into %s wrote no heap dump. It writes one for each "
                   "64 MiB that are allocated and one as it exits, and the program ended before "
                   "either.",
                   argv[0]);
}

GPtrArray *pm_own_profiler_run(char **argv, guint64 sample_bytes, PmBinaries *binaries,
                               PmPool *pool, int *exit_status, GError **error)
{
    g_auto(PmCommandDirectory) directory;
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
    g_autoptr(GPtrArray) timelines =
        g_ptr_array_new_with_free_func((GDestroyNotify)pm_heap_timeline_destroy);
    gboolean done = pm_command_directory_make(&directory, error) &&
                    set_environment(directory.path, sample_bytes, error) &&
                    attend(&(Run){binaries, pool, directory.fd, processes, timelines}, argv,
                           exit_status, error);
    return done ? g_steal_pointer(&timelines) : NULL;
}
