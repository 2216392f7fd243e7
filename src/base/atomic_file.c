#include "base/atomic_file.h"

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static gboolean check_replaceable(const PmAtomicFile *file, GError **error)
{
    struct stat old;
    if (lstat(file->path, &old) != 0)
        return (errno == ENOENT && !g_str_has_suffix(file->path, "/")) ||
               pm_fail_errno(error, "cannot write %s", file->path);
    return S_ISREG(old.st_mode) ||
           pm_fail(error, PM_ERROR_FAILED, "%s is %s.\nFix: give the name of a file.", file->path,
                   S_ISLNK(old.st_mode)   ? "a symbolic link, which is not followed"
                   : S_ISDIR(old.st_mode) ? "a directory"
                                          : "not a regular file");
}

static gboolean open_unnamed(PmAtomicFile *file, GError **error)
{
    const mode_t mode = S_IRUSR | S_IWUSR;
    g_autofree char *directory = g_path_get_dirname(file->path);
    file->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file->directory >= 0)
        file->fd = openat(file->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (file->fd < 0 && errno == EOPNOTSUPP)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the file system of %s has no unnamed files (O_TMPFILE).\n"
                       "Fix: write to a local disk, and move the file afterwards.",
                       file->path);
    return (file->fd >= 0 && fchmod(file->fd, mode) == 0) ||
           pm_fail_errno(error, "cannot write %s", file->path);
}

PmAtomicFile *pm_atomic_file_create(const char *path, GError **error)
{
    g_autoptr(PmAtomicFile) file = g_new(PmAtomicFile, 1);
    *file = (PmAtomicFile){-1, -1, g_strdup(path)};
    return check_replaceable(file, error) && open_unnamed(file, error) ? g_steal_pointer(&file)
                                                                       : NULL;
}

void pm_atomic_file_destroy(PmAtomicFile *file)
{
    pm_close(&file->fd);
    pm_close(&file->directory);
    g_free(file->path);
    g_free(file);
}

gboolean pm_atomic_file_check_space(const PmAtomicFile *file, guint64 bytes, GError **error)
{
    struct statvfs system;
    if (fstatvfs(file->fd, &system) != 0)
        return pm_fail_errno(error, "cannot find the free space for %s", file->path);
    guint64 available = (guint64)system.f_bavail * system.f_frsize;
    return bytes <= available ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "%s needs up to %s, and its file system has %s free.\n"
                   "Fix: make room, or write to another disk.",
                   file->path, pm_size_text(bytes).text, pm_size_text(available).text);
}

/* A link cannot replace a file, so the new one has a temporary name for an instant. */
gboolean pm_atomic_file_publish(const PmAtomicFile *file, GError **error)
{
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", file->fd);
    g_autofree char *interim = g_strdup_printf(".pmprof-%08x", g_random_int());
    g_autofree char *name = g_path_get_basename(file->path);
    if (fsync(file->fd) != 0 ||
        linkat(AT_FDCWD, handle, file->directory, interim, AT_SYMLINK_FOLLOW) != 0)
        return pm_fail_errno(error, "cannot write %s", file->path);
    if (renameat(file->directory, interim, file->directory, name) == 0)
        return TRUE;
    pm_fail_errno(error, "cannot write %s", file->path);
    unlinkat(file->directory, interim, 0);
    return FALSE;
}
