#include "heap/profile/dump_call.h"

#include "base/error.h"
#include "base/file.h"
#include "heap/profile/dump_files.h"
#include "proc/root.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * An empty file in a directory that only pmprof can list or change. So the target can write it
 * whoever it runs as, but cannot swap it, and nobody else can find it.
 */
typedef struct {
    int parent, directory, file;
    char *directory_name, *file_name;
} Drop;

static void drop_remove(Drop *drop)
{
    if (drop->file >= 0)
        unlinkat(drop->directory, drop->file_name, 0);
    unlinkat(drop->parent, drop->directory_name, AT_REMOVEDIR);
    pm_close(&drop->file);
    pm_close(&drop->directory);
    pm_close(&drop->parent);
}

static gboolean drop_make(Drop *drop, const PmProcess *process, const char *place)
{
    drop->parent = pm_root_open_directory(process, place);
    if (drop->parent < 0 || mkdirat(drop->parent, drop->directory_name, 0700) != 0)
        return FALSE;
    drop->directory =
        openat(drop->parent, drop->directory_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    /* The target could have put another directory in its place, but that would not be private. */
    struct stat made;
    if (drop->directory < 0 || fstat(drop->directory, &made) != 0 || made.st_uid != geteuid() ||
        (made.st_mode & 077) != 0 || fchmod(drop->directory, 0711) != 0)
        return FALSE;
    drop->file =
        openat(drop->directory, drop->file_name, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return drop->file >= 0 && fchmod(drop->file, 0622) == 0;
}

/* A write past the limit would raise SIGXFSZ, which kills. */
static gboolean check_file_size_limit(const PmProcess *process, GError **error)
{
    static const char key[] = "Max file size";
    g_autoptr(GString) limits = pm_process_read_file(process, "limits");
    char *at = limits ? strstr(limits->str, key) : NULL, *end = NULL;
    guint64 limit = at ? strtoull(at + strlen(key), &end, 10) : 0;
    return !at || end == at + strlen(key) || limit >= PM_MAX_JEMALLOC_DUMP ||
           pm_fail(error, PM_ERROR_FAILED,
                   "process %d has a file size limit that a dump could pass, which would kill it.\n"
                   "Fix: prlimit --pid %d --fsize=unlimited",
                   process->pid, process->pid);
}

static PmJemallocDump *dump_in(const char *place, const Drop *drop, PmCaller *caller,
                               PmSpace *space, GError **error)
{
    g_autofree char *path = g_build_filename(place, drop->directory_name, drop->file_name, NULL);
    if (!pm_jemalloc_write_text(caller, space, "prof.dump", path, error))
        return NULL;
    return pm_heap_dump_file_read_fd(drop->file, "the dump", NULL, error);
}

static PmJemallocDump *dump_anywhere(PmCaller *caller, PmSpace *space, GError **error)
{
    static const char *const places[] = {"/tmp", "/dev/shm", "/var/tmp"};
    const PmProcess *process = pm_space_process(space);
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *directory_name = g_strconcat("pmprof-", id, NULL);
    g_autofree char *file_name = g_uuid_string_random();
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        Drop drop = {-1, -1, -1, directory_name, file_name};
        gboolean is_made = drop_make(&drop, process, places[i]);
        PmJemallocDump *dump = is_made ? dump_in(places[i], &drop, caller, space, error) : NULL;
        drop_remove(&drop);
        if (is_made)
            return dump;
    }
    pm_fail(error, PM_ERROR_FAILED,
            "process %d has no /tmp, /dev/shm or /var/tmp that pmprof can write, to pass a dump "
            "through.\nFix: mount a tmpfs at one of them.",
            process->pid);
    return NULL;
}

PmJemallocDump *pm_dump_call(PmCaller *caller, PmSpace *space, GError **error)
{
    if (!check_file_size_limit(pm_space_process(space), error))
        return NULL;
    /* A signal that ends pmprof waits until the file is gone. */
    sigset_t held, before;
    sigemptyset(&held);
    for (const int *number = (const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0}; *number; number++)
        sigaddset(&held, *number);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    PmJemallocDump *dump = dump_anywhere(caller, space, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return dump;
}
