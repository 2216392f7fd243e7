#include "base/file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

void pm_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

GString *pm_read_all(int fd, gsize limit)
{
    g_autoptr(GString) content = g_string_new(NULL);
    char block[16384];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0) {
        if (content->len + (gsize)got > limit) {
            errno = EFBIG;
            return NULL;
        }
        g_string_append_len(content, block, got);
    }
    return got == 0 ? g_steal_pointer(&content) : NULL;
}

GString *pm_read_file_at(int dir, const char *path, gsize limit)
{
    pm_autofd int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : pm_read_all(fd, limit);
}

gboolean pm_write_all(int fd, const void *data, gsize size)
{
    for (gsize done = 0; done < size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (wrote < 0)
            return FALSE;
        done += (gsize)wrote;
    }
    return TRUE;
}

int pm_memory_file(const void *data, gsize size, GError **error)
{
    pm_autofd int fd = memfd_create("pmprof", MFD_CLOEXEC);
    if (fd < 0 || !pm_write_all(fd, data, size)) {
        pm_fail_errno(error, "cannot create a file in memory");
        return -1;
    }
    return g_steal_fd(&fd);
}
