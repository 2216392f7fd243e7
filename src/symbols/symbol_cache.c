#include "symbols/symbol_cache.h"

#include "base/file.h"
#include "base/text.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

/* A file in use is never evicted, so that programs that do not all fit cannot take turns. */
enum { IN_USE_SECONDS = 3600, KEY_LENGTH = 64, DISK_BLOCK = 4096 };

struct PmSymbolCache {
    int directory;
    guint64 max_bytes;
};

static gboolean is_private(int fd, mode_t type)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == type &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

PmSymbolCache *pm_symbol_cache_open(const char *path, guint64 max_bytes)
{
    g_mkdir_with_parents(path, S_IRWXU);
    g_autoptr(PmSymbolCache) cache = g_new(PmSymbolCache, 1);
    *cache =
        (PmSymbolCache){open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), max_bytes};
    return is_private(cache->directory, S_IFDIR) ? g_steal_pointer(&cache) : NULL;
}

void pm_symbol_cache_close(PmSymbolCache *cache)
{
    pm_close(&cache->directory);
    g_free(cache);
}

/*
 * An inode's number can be reused and its mtime set, but not its time of birth or of change. The
 * latter also moves with a new link, and whenever debuginfod's client marks a file as used.
 */
static gboolean append_identity(GString *text, int fd, const char *build_id)
{
    struct statx status;
    struct statfs system;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        fstatfs(fd, &system) != 0)
        return FALSE;
    struct statx_timestamp made =
        build_id && status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_ctime;
    g_string_append_printf(text, "%s %lx %u:%u %llu %llu %lld.%u %lld.%u", build_id ?: "",
                           (unsigned long)system.f_type, status.stx_dev_major, status.stx_dev_minor,
                           status.stx_ino, status.stx_size, status.stx_mtime.tv_sec,
                           status.stx_mtime.tv_nsec, made.tv_sec, made.tv_nsec);
    return status.stx_nlink > 0 || system.f_type != TMPFS_MAGIC;
}

char *pm_symbol_cache_key(const PmElfFile *const *files, gsize count)
{
    g_autoptr(GString) text = g_string_new(PACKAGE_VERSION " ");
    g_string_append(text, dwfl_version(NULL));
    pm_autofd int program = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    append_identity(text, program, NULL);
    for (gsize i = 0; i < count; i++) {
        g_string_append_c(text, '\n');
        if (files[i] && !append_identity(text, files[i]->fd, files[i]->build_id))
            return NULL;
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

int pm_symbol_cache_read(const PmSymbolCache *cache, const char *key)
{
    int fd = openat(cache->directory, key, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (is_private(fd, S_IFREG))
        futimens(fd, NULL);
    else
        pm_close(&fd);
    return fd;
}

gboolean pm_symbol_cache_lock(PmSymbolCache *cache)
{
    return flock(cache->directory, LOCK_EX | LOCK_NB) == 0;
}

void pm_symbol_cache_unlock(PmSymbolCache *cache)
{
    flock(cache->directory, LOCK_UN);
}

typedef struct {
    char key[KEY_LENGTH + 1];
    guint64 size;
    gint64 used_at;
} Entry;

static int compare_uses(const void *a, const void *b)
{
    return PM_COMPARE(((const Entry *)b)->used_at, ((const Entry *)a)->used_at);
}

/* By the descriptor, since the directory's own path could be made to lead elsewhere. */
static char *path_of(const PmSymbolCache *cache, const char *name)
{
    return g_strdup_printf("/proc/self/fd/%d/%s", cache->directory, name);
}

/* Entry, of all files but that of `key`, the latest used first. */
static GArray *list_others(const PmSymbolCache *cache, const char *key)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_autofree char *path = path_of(cache, ".");
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        struct stat status;
        if (strspn(name, "0123456789abcdef") != KEY_LENGTH || name[KEY_LENGTH] ||
            g_str_equal(name, key) ||
            fstatat(cache->directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        Entry entry = {.size = (guint64)status.st_size + DISK_BLOCK, .used_at = status.st_mtime};
        g_strlcpy(entry.key, name, sizeof entry.key);
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_uses);
    return entries;
}

guint64 pm_symbol_cache_room(const PmSymbolCache *cache, const char *key)
{
    enum { PART_OF_FREE_SPACE = 8 }; /* captures need the disk more */
    g_autoptr(GArray) others = list_others(cache, key);
    guint64 taken = DISK_BLOCK;
    for (guint i = 0; i < others->len; i++) {
        const Entry *entry = &g_array_index(others, Entry, i);
        taken += ABS(time(NULL) - entry->used_at) < IN_USE_SECONDS ? entry->size : 0;
    }
    struct statfs system = {0};
    fstatfs(cache->directory, &system);
    return MIN(cache->max_bytes - MIN(taken, cache->max_bytes),
               (guint64)system.f_bavail * (guint64)system.f_bsize / PART_OF_FREE_SPACE);
}

PmAtomicFile *pm_symbol_cache_create(const PmSymbolCache *cache, const char *key)
{
    g_autofree char *path = path_of(cache, key);
    return pm_atomic_file_create(path, NULL);
}

void pm_symbol_cache_publish(const PmSymbolCache *cache, const char *key, const PmAtomicFile *file)
{
    g_autoptr(GArray) others = list_others(cache, key);
    guint64 total = (guint64)lseek(file->fd, 0, SEEK_END) + DISK_BLOCK;
    for (guint i = 0; i < others->len; i++) {
        const Entry *entry = &g_array_index(others, Entry, i);
        if ((total += entry->size) > cache->max_bytes)
            unlinkat(cache->directory, entry->key, 0);
    }
    pm_atomic_file_publish(file, NULL);
}

static char *key_of_answer(const char *key, const char *question)
{
    g_autofree char *text = g_strconcat(key, question, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static guint32 checksum(const char *key, const void *answer, gsize size)
{
    return (guint32)crc32_z(crc32_z(0, (const Bytef *)key, KEY_LENGTH), answer, size);
}

gboolean pm_symbol_cache_recall(const PmSymbolCache *cache, const char *key, const char *question,
                                void *answer, gsize size)
{
    g_autofree char *own = key_of_answer(key, question);
    pm_autofd int fd = pm_symbol_cache_read(cache, own);
    guint32 sum;
    return fd >= 0 && read(fd, answer, size) == (gssize)size &&
           read(fd, &sum, sizeof sum) == sizeof sum && sum == checksum(own, answer, size);
}

void pm_symbol_cache_remember(PmSymbolCache *cache, const char *key, const char *question,
                              const void *answer, gsize size)
{
    if (!pm_symbol_cache_lock(cache))
        return;
    g_autofree char *own = key_of_answer(key, question);
    guint32 sum = checksum(own, answer, size);
    g_autoptr(PmAtomicFile) file = pm_symbol_cache_room(cache, own) >= size + sizeof sum
                                       ? pm_symbol_cache_create(cache, own)
                                       : NULL;
    if (file && pm_write_all(file->fd, answer, size) && pm_write_all(file->fd, &sum, sizeof sum))
        pm_symbol_cache_publish(cache, own, file);
    pm_symbol_cache_unlock(cache);
}
