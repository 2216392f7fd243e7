#include "base/file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void pm_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

/* Faults on small pages would take longer than reading a large file does. FALSE past the limit. */
static gboolean make_room(int fd, gsize limit, GString *content)
{
    const gsize huge_page = 2 << 20;
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || (gsize)file.st_size < 2 * huge_page)
        return TRUE;
    gsize size = (gsize)file.st_size;
    if (size > limit)
        return FALSE;
    g_string_truncate(g_string_set_size(content, size), 0);
    gsize ahead = -(guintptr)content->str % huge_page;
    madvise(content->str + ahead, size - ahead, MADV_HUGEPAGE);
    return TRUE;
}

GString *pm_read_all(int fd, gsize limit)
{
    g_autoptr(GString) content = g_string_new(NULL);
    char block[16384];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0) {
        gboolean may_be_large = content->len == 0 && got == sizeof block;
        if (content->len + (gsize)got > limit || (may_be_large && !make_room(fd, limit, content))) {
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
