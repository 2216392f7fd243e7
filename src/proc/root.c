#include "proc/root.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { RENAME_RACE_TRIES = 4 };

int pm_reopen_regular(int handle)
{
    struct stat file;
    struct statfs system;
    if (handle < 0 || fstat(handle, &file) != 0 || fstatfs(handle, &system) != 0)
        return -1;
    /* Files in /proc and /sys claim to be regular, but reading one can block or have effects. */
    if (!S_ISREG(file.st_mode) || system.f_type == PROC_SUPER_MAGIC ||
        system.f_type == SYSFS_MAGIC || system.f_type == TRACEFS_MAGIC ||
        system.f_type == DEBUGFS_MAGIC) {
        errno = EINVAL;
        return -1;
    }
    char path[32];
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    /* O_NONBLOCK keeps a lease on the file from holding up the open. */
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static gboolean is_own_root(int root)
{
    struct stat theirs, ours;
    return fstat(root, &theirs) == 0 && stat("/", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

static int resolve(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = -1;
    errno = EAGAIN;
    for (int i = 0; i < RENAME_RACE_TRIES && handle < 0 && errno == EAGAIN; i++)
        handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    /* Linux before 5.6 and older seccomp profiles lack openat2. Our own root needs no guard. */
    if (handle < 0 && (errno == ENOSYS || errno == EPERM) && is_own_root(root))
        handle = openat(root, path, O_PATH | O_CLOEXEC);
    return handle;
}

static gboolean is_in_group(const PmProcess *process, gid_t group)
{
    g_autoptr(GString) status = pm_process_read_file(process, "status");
    char *at = status ? (char *)pm_status_field(status->str, "Groups") : NULL;
    for (; at && g_ascii_isdigit(*at); at += *at == ' ')
        if (strtoul(at, &at, 10) == group)
            return TRUE;
    return group == process->gid;
}

GString *pm_root_read(const PmProcess *process, const char *path, gsize limit)
{
    pm_autofd int fd = pm_root_open(process, path);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return NULL;
    if (process->uid == 0 || file.st_uid == process->uid || file.st_mode & S_IROTH ||
        (file.st_mode & S_IRGRP && is_in_group(process, file.st_gid)))
        return pm_read_all(fd, limit);
    errno = EACCES;
    return NULL;
}

int pm_root_open_in(int root, const char *path)
{
    pm_autofd int handle = resolve(root, path);
    return pm_reopen_regular(handle);
}

int pm_root_open(const PmProcess *process, const char *path)
{
    if (process->offline)
        return process->offline->open_path(process->offline, path);
    pm_autofd int root = pm_process_open_file(process, "root", O_PATH | O_DIRECTORY);
    return root < 0 ? -1 : pm_root_open_in(root, path);
}

int pm_root_open_by_pid(const PmProcess *process, const char *prefix, const char *suffix)
{
    g_autofree char *path =
        g_strdup_printf("/tmp/%s%d%s", prefix, pm_inner_id(process->pid), suffix);
    pm_autofd int fd = pm_root_open(process, path);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0 || (file.st_uid != process->uid && file.st_uid != 0) ||
        file.st_mtime < pm_process_start_seconds(process) - 1)
        return -1;
    return g_steal_fd(&fd);
}

int pm_root_open_directory(const PmProcess *process, const char *path)
{
    pm_autofd int root = pm_process_open_file(process, "root", O_PATH | O_DIRECTORY);
    pm_autofd int handle = root < 0 ? -1 : resolve(root, path);
    return handle < 0 ? -1 : openat(handle, ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
}
