#include "heap/profile/command.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "preload/dump_timer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JEMALLOC "libjemalloc.so.2"
#define POLL_GAP (5 * PM_MILLISECOND)

typedef struct {
    PmHeapTimeline *timeline;
    PmSavedDumps *saved;
} Program;

typedef struct {
    PmBinaries *binaries;
    PmPool *pool;
    char *outer, *inner;
    int directory;
    GHashTable *running;     /* Program, by the prefix of its dumps */
    PmHeapTimeline *largest; /* of those that have ended */
    guint programs;
} Run;

static void program_destroy(void *data)
{
    Program *program = data;
    g_clear_pointer(&program->timeline, pm_heap_timeline_destroy);
    pm_saved_dumps_destroy(program->saved);
    g_free(program);
}

/* The command may change its user. Only those who can read its environment learn the inner name. */
static gboolean make_directory(Run *run, GError **error)
{
    g_autofree char *base = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    g_autofree char *secret = g_uuid_string_random();
    run->outer = g_build_filename(base, "pmprof-XXXXXX", NULL);
    gboolean is_made = g_mkdtemp(run->outer) != NULL;
    run->inner = g_build_filename(run->outer, secret, NULL);
    if (is_made && chmod(run->outer, 0711) == 0 && mkdir(run->inner, 0) == 0 &&
        chmod(run->inner, 0777) == 0)
        run->directory = open(run->inner, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return run->directory >= 0 ||
           pm_fail_errno(error, "cannot make a directory for dumps in %s, which TMPDIR sets", base);
}

/* Programs that outlive the command lose access to it first, so that it stays empty. */
static void remove_directory(Run *run)
{
    g_autofree char *closed = g_build_filename(run->outer, "closed", NULL);
    g_autoptr(GDir) listing = rename(run->inner, closed) == 0 ? g_dir_open(closed, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        unlinkat(run->directory, name, 0);
    pm_close(&run->directory);
    rmdir(closed);
    rmdir(run->outer);
    g_free(run->inner);
    g_free(run->outer);
}

static char *find_dump_timer(GError **error)
{
    g_autofree char *path = pm_child_find_own(PM_PACER_LIBRARY, error);
    if (!path || !strpbrk(path, " :"))
        return g_steal_pointer(&path);
    /* LD_PRELOAD cannot quote, but the command can reach a descriptor of pmprof's. */
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), open(path, O_RDONLY | O_CLOEXEC));
}

static void extend_variable(const char *name, const char *separator, const char *addition)
{
    const char *before = g_getenv(name);
    g_autofree char *value =
        before && *before ? g_strconcat(before, separator, addition, NULL) : g_strdup(addition);
    g_setenv(name, value, TRUE);
}

/* The loader and jemalloc only warn, and the command would run to its end for nothing. */
static gboolean try_jemalloc(GError **error)
{
    g_autofree char *complaint = NULL;
    if (!g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", ":", NULL}, NULL,
                      G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &complaint, NULL, error))
        return FALSE;
    if (!strstr(complaint, JEMALLOC) && !strstr(complaint, "Invalid conf pair: prof:"))
        return TRUE;
    return pm_fail(
        error, PM_ERROR_FAILED,
        "cannot preload a jemalloc that profiles: %s\nFix: install libjemalloc2 (Debian) "
        "or jemalloc, or put one built with --enable-prof in LD_LIBRARY_PATH.",
        g_strchomp(g_strdelimit(complaint, "\n", '\0')));
}

static gboolean set_environment(const Run *run, const PmHeapCommand *command, GError **error)
{
    g_autofree char *dump_timer = find_dump_timer(error);
    g_autofree char *interval = g_strdup_printf("%ld", command->interval);
    g_autofree char *options =
        g_strdup_printf("prof:true,prof_active:true,prof_accum:true,lg_prof_sample:%d",
                        g_bit_nth_msf(command->sample_bytes, -1));
    extend_variable("LD_PRELOAD", ":", JEMALLOC);
    extend_variable("MALLOC_CONF", ",", options);
    if (!dump_timer || !try_jemalloc(error))
        return FALSE;
    extend_variable("LD_PRELOAD", ":", dump_timer);
    g_setenv(PM_PACER_DIRECTORY, run->inner, TRUE);
    g_setenv(PM_PACER_INTERVAL, interval, TRUE);
    return TRUE;
}

static double peak_of(const PmHeapTimeline *timeline)
{
    return g_array_index(timeline->moments, PmPoint, pm_heap_timeline_peak(timeline)).value;
}

static gboolean retire(void *prefix G_GNUC_UNUSED, void *value, void *data)
{
    Run *run = data;
    Program *program = value;
    if (program->timeline->dumps == 0)
        return TRUE;
    run->programs++;
    if (!run->largest || peak_of(program->timeline) > peak_of(run->largest)) {
        g_clear_pointer(&run->largest, pm_heap_timeline_destroy);
        run->largest = g_steal_pointer(&program->timeline);
    }
    return TRUE;
}

static gboolean take(Run *run, const PmHeapDumpFile *file, GError **error)
{
    g_autoptr(PmJemallocDump) dump =
        pm_heap_dump_file_read(run->directory, file->name, NULL, error);
    if (!dump)
        return FALSE;
    g_autofree char *prefix =
        g_strdup_printf("%.*s.%d", (int)strcspn(file->name, "."), file->name, file->pid);
    Program *program = g_hash_table_lookup(run->running, prefix);
    if (!program) {
        program = g_new(Program, 1);
        *program =
            (Program){pm_heap_timeline_create(), pm_saved_dumps_create(run->binaries, run->pool)};
        g_hash_table_insert(run->running, g_strdup(prefix), program);
    }
    gboolean added = pm_saved_dumps_add(program->saved, dump, file, program->timeline, error);
    if (file->is_at_exit && retire(prefix, program, run))
        g_hash_table_remove(run->running, prefix);
    return added;
}

static void take_all(Run *run)
{
    g_autoptr(GArray) files = pm_heap_dump_files_list(run->directory, NULL, 0);
    for (guint i = 0; i < files->len; i++) {
        const PmHeapDumpFile *file = &g_array_index(files, PmHeapDumpFile, i);
        g_autoptr(GError) problem = NULL;
        if (!take(run, file, &problem))
            pm_log("passing over %s", problem->message);
        unlinkat(run->directory, file->name, 0);
    }
}

static gboolean attend(Run *run, char **argv, int *exit_status, GError **error)
{
    sigset_t blocked, before;
    pm_command_block_signals(&blocked, &before);
    g_autoptr(GError) problem = NULL;
    pid_t command = pm_command_start(argv, &before, &problem);
    if (command < 0) {
        *exit_status = pm_command_start_status(problem);
        return pm_fail(error, PM_ERROR_FAILED, "%s", problem->message);
    }
    const struct timespec gap = pm_timespec(POLL_GAP);
    siginfo_t signal;
    while (sigtimedwait(&blocked, &signal, &gap) < 0 ||
           pm_command_handle_signal(command, &signal, NULL))
        take_all(run);
    *exit_status = pm_command_wait(command, &blocked);
    take_all(run);
    g_hash_table_foreach_remove(run->running, retire, run);
    return run->largest ||
           pm_fail(error, PM_ERROR_FAILED,
                   "%s wrote no heap dump. A static or setuid program cannot be preloaded, and "
                   "one that is killed or calls _exit at once leaves no time for a dump.",
                   argv[0]);
}

PmHeapTimeline *pm_heap_command_run(const PmHeapCommand *command, PmBinaries *binaries,
                                    PmPool *pool, int *exit_status, GError **error)
{
    g_autoptr(GHashTable) running =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, program_destroy);
    Run run = {binaries, pool, .directory = -1, .running = running};
    if (make_directory(&run, error) && set_environment(&run, command, error) &&
        attend(&run, command->argv, exit_status, error) && run.programs > 1)
        pm_log("the command ran %u programs; this is %s, which held the most", run.programs,
               run.largest->program);
    remove_directory(&run);
    return run.largest;
}
