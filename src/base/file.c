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

/* GString would abort where a limit on memory refuses. Failure sets errno. */
static gboolean make_room(GString *content, gsize more, gsize limit)
{
    if (content->len + more < content->allocated_len)
        return TRUE;
    gsize size = MIN(2 * (content->len + more), limit) + 1;
    char *larger = g_try_realloc(content->str, size);
    if (larger)
        *content = (GString){larger, content->len, size};
    return larger != NULL;
}

GString *pm_read_all(int fd, gsize limit)
{
    struct stat file;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && (gsize)file.st_size > limit &&
        (gsize)(file.st_size - lseek(fd, 0, SEEK_CUR)) > limit) {
        errno = EFBIG;
        return NULL;
    }
    g_autoptr(GString) content = g_string_new(NULL);
    char block[16384];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0) {
        if (content->len + (gsize)got > limit) {
            errno = EFBIG;
            return NULL;
        }
        if (!make_room(content, (gsize)got, limit))
            return NULL;
        g_string_append_len(content, block, got);
    }
    return got == 0 ? g_steal_pointer(&content) : NULL;
}

GString *pm_read_file_at(int dir, const char *path, gsize limit)
{
    pm_autofd int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : pm_read_all(fd, limit);
}

gboolean pm_content_load(int fd, gsize limit, PmContent *content)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return FALSE;
    gsize size = (gsize)file.st_size;
    if (!S_ISREG(file.st_mode) || size == 0 || lseek(fd, 0, SEEK_CUR) != 0)
        return (content->bytes = pm_read_all(fd, limit)) != NULL;
    errno = EFBIG;
    /* The file goes over zeros that are one byte longer, to end it as a string. */
    const int access = PROT_READ | PROT_WRITE;
    char *zeros = size > limit ? MAP_FAILED
                               : mmap(NULL, size + 1, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED)
        return FALSE;
    *content = (PmContent){&content->mapped, {zeros, size, size + 1}};
    return mmap(zeros, size, access, MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED;
}

void pm_content_deinit(PmContent *content)
{
    if (content->mapped.str)
        munmap(content->mapped.str, content->mapped.allocated_len);
    else if (content->bytes)
        g_string_free(content->bytes, TRUE);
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

gboolean pm_write_at(int fd, guint64 offset, const void *data, gsize size)
{
    return lseek(fd, (off_t)offset, SEEK_SET) >= 0 && pm_write_all(fd, data, size);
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

gboolean pm_read_text(int fd, char *text, gsize capacity)
{
    ssize_t size = fd < 0 ? -1 : pread(fd, text, capacity - 1, 0);
    text[MAX(size, 0)] = '\0';
    return size > 0;
}

gboolean pm_read_text_at(int dir, const char *path, char *text, gsize capacity)
{
    pm_autofd int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    return pm_read_text(fd, text, capacity);
}
