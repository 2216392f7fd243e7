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

static gboolean check_replaceable(const PmDraft *draft, GError **error)
{
    struct stat old;
    if (lstat(draft->path, &old) != 0)
        return (errno == ENOENT && !g_str_has_suffix(draft->path, "/")) ||
               pm_fail_errno(error, "cannot write %s", draft->path);
    return S_ISREG(old.st_mode) ||
           pm_fail(error, PM_ERROR_FAILED, "%s is %s.\nFix: give the name of a file.", draft->path,
                   S_ISLNK(old.st_mode)   ? "a symbolic link, which is not followed"
                   : S_ISDIR(old.st_mode) ? "a directory"
                                          : "not a regular file");
}

static gboolean open_unnamed(PmDraft *draft, GError **error)
{
    const mode_t mode = S_IRUSR | S_IWUSR;
    g_autofree char *directory = g_path_get_dirname(draft->path);
    draft->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (draft->directory >= 0)
        draft->fd = openat(draft->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (draft->fd < 0 && errno == EOPNOTSUPP)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the file system of %s has no unnamed files (O_TMPFILE).\n"
                       "Fix: write to a local disk, and move the file afterwards.",
                       draft->path);
    return (draft->fd >= 0 && fchmod(draft->fd, mode) == 0) ||
           pm_fail_errno(error, "cannot write %s", draft->path);
}

PmDraft *pm_draft_create(const char *path, GError **error)
{
    g_autoptr(PmDraft) draft = g_new(PmDraft, 1);
    *draft = (PmDraft){-1, -1, g_strdup(path)};
    return check_replaceable(draft, error) && open_unnamed(draft, error) ? g_steal_pointer(&draft)
                                                                         : NULL;
}

void pm_draft_destroy(PmDraft *draft)
{
    pm_close(&draft->fd);
    pm_close(&draft->directory);
    g_free(draft->path);
    g_free(draft);
}

gboolean pm_draft_check_space(const PmDraft *draft, guint64 bytes, GError **error)
{
    struct statvfs system;
    if (fstatvfs(draft->fd, &system) != 0)
        return pm_fail_errno(error, "cannot find the free space for %s", draft->path);
    guint64 available = (guint64)system.f_bavail * system.f_frsize;
    return bytes <= available ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "%s needs up to %s, and its file system has %s free.\n"
                   "Fix: make room, or write to another disk.",
                   draft->path, pm_size_text(bytes).text, pm_size_text(available).text);
}

/* A link cannot replace a file, so the draft has another name for an instant. */
gboolean pm_draft_publish(const PmDraft *draft, GError **error)
{
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", draft->fd);
    g_autofree char *interim = g_strdup_printf(".pmprof-%08x", g_random_int());
    g_autofree char *name = g_path_get_basename(draft->path);
    if (fsync(draft->fd) != 0 ||
        linkat(AT_FDCWD, handle, draft->directory, interim, AT_SYMLINK_FOLLOW) != 0)
        return pm_fail_errno(error, "cannot write %s", draft->path);
    if (renameat(draft->directory, interim, draft->directory, name) == 0)
        return TRUE;
    pm_fail_errno(error, "cannot write %s", draft->path);
    unlinkat(draft->directory, interim, 0);
    return FALSE;
}
