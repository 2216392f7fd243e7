#include "heap/profile/command_directory.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

gboolean pm_command_directory_make(PmCommandDirectory *directory, GError **error)
{
    g_autofree char *base = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    g_autofree char *secret = g_uuid_string_random();
    directory->fd = -1;
    directory->outer = g_build_filename(base, "pmprof-XXXXXX", NULL);
    gboolean is_made = g_mkdtemp(directory->outer) != NULL;
    directory->path = g_build_filename(directory->outer, secret, NULL);
    if (is_made && chmod(directory->outer, 0711) == 0 && mkdir(directory->path, 0) == 0 &&
        chmod(directory->path, 0777) == 0)
        directory->fd = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory->fd >= 0 ||
           pm_fail_errno(error, "cannot make a directory in %s, which TMPDIR sets", base);
}

/* Programs that outlive the command lose access to it first, so that it stays empty. */
void pm_command_directory_remove(PmCommandDirectory *directory)
{
    g_autofree char *closed = g_build_filename(directory->outer, "closed", NULL);
    g_autoptr(GDir) listing =
        rename(directory->path, closed) == 0 ? g_dir_open(closed, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        unlinkat(directory->fd, name, 0);
    pm_close(&directory->fd);
    rmdir(closed);
    rmdir(directory->outer);
    g_free(directory->path);
    g_free(directory->outer);
}
