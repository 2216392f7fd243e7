#include "corefile/unlinked_files.h"

#include "base/file.h"
#include "base/ranges.h"
#include "proc/root.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { MAX_OPEN_FILES = 768 };

struct PmUnlinkedFiles {
    const PmProcess *process;
    guint64 shmem_device;    /* of memfds, System V segments and shared anonymous memory */
    GHashTable *opened;      /* descriptors or -1, by file_key */
    GHashTable *descriptors; /* the process's own, by file_key; NULL until they are needed */
    guint open_count;
};

static char *file_key(guint64 device, guint64 inode)
{
    return g_strdup_printf("%lu-%lu", device, inode);
}

static void close_value(void *value)
{
    pm_close(&(int){GPOINTER_TO_INT(value)});
}

PmUnlinkedFiles *pm_unlinked_files_create(const PmProcess *process)
{
    pm_autofd int sample = pm_memory_file("", 0, NULL);
    struct stat file = {0};
    if (sample >= 0)
        fstat(sample, &file);
    PmUnlinkedFiles *files = g_new(PmUnlinkedFiles, 1);
    *files = (PmUnlinkedFiles){process, file.st_dev,
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_value)};
    return files;
}

void pm_unlinked_files_destroy(PmUnlinkedFiles *files)
{
    g_hash_table_unref(files->opened);
    g_clear_pointer(&files->descriptors, g_hash_table_unref);
    g_free(files);
}

/* AT_STATX_DONT_SYNC, since a file server may hang. */
static char *key_at(int dir, const char *path)
{
    struct statx file;
    return statx(dir, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &file) == 0
               ? file_key(makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino)
               : NULL;
}

static GHashTable *list_descriptors(const PmProcess *process)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    pm_autofd int dir = pm_process_open_file(process, "fd", O_RDONLY | O_DIRECTORY);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int));
    if (dir >= 0)
        pm_list_ids(dir, numbers);
    for (guint i = 0; i < numbers->len; i++) {
        g_autofree char *name = g_strdup_printf("%d", g_array_index(numbers, int, i));
        char *key = key_at(dir, name);
        if (key)
            g_hash_table_insert(table, key, g_strconcat("fd/", name, NULL));
    }
    return table;
}

static int find_in_descriptors(PmUnlinkedFiles *files, const char *key)
{
    if (!files->descriptors)
        files->descriptors = list_descriptors(files->process);
    const char *path = g_hash_table_lookup(files->descriptors, key);
    pm_autofd int handle = path ? pm_process_open_file(files->process, path, O_PATH) : -1;
    g_autofree char *found = handle < 0 ? NULL : key_at(handle, "");
    return g_strcmp0(found, key) == 0 ? g_steal_fd(&handle) : -1;
}

static int open_file(PmUnlinkedFiles *files, const PmMapping *mapping, const char *key)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/map_files/%lx-%lx", files->process->reader,
                                            mapping->start, mapping->end);
    pm_autofd int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        handle = find_in_descriptors(files, key);
    return pm_reopen_regular(handle);
}

int pm_unlinked_files_open(PmUnlinkedFiles *files, const PmMapping *mapping)
{
    /* A System V segment shows its ID as the inode, which another file may have. */
    g_autofree char *inode = file_key(mapping->device, mapping->inode);
    g_autofree char *key = g_strconcat(inode, mapping->path, NULL);
    void *known;
    if (g_hash_table_lookup_extended(files->opened, key, NULL, &known))
        return GPOINTER_TO_INT(known);
    int fd = files->open_count < MAX_OPEN_FILES ? open_file(files, mapping, inode) : -1;
    files->open_count += fd >= 0;
    g_hash_table_insert(files->opened, g_steal_pointer(&key), GINT_TO_POINTER(fd));
    return fd;
}

/* A tmpfs has no block device. A private mapping from one is a binary, which has no holes. */
gboolean pm_unlinked_files_may_be_shmem(const PmUnlinkedFiles *files, const PmMapping *mapping)
{
    return mapping->device == files->shmem_device ||
           (mapping->shared && major(mapping->device) == 0);
}

void pm_unlinked_file_list_data(int fd, const PmMapping *mapping, GArray *ranges)
{
    guint64 page = (guint64)sysconf(_SC_PAGESIZE), size = mapping->end - mapping->start;
    for (guint64 at = 0; at < size;) {
        off_t data = lseek(fd, (off_t)(mapping->offset + at), SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            return;
        off_t hole = data < 0 ? -1 : lseek(fd, data, SEEK_HOLE);
        guint64 start = data < 0 ? at : ((guint64)data - mapping->offset) / page * page;
        at = hole <= data ? size : ((guint64)hole - mapping->offset + page - 1) / page * page;
        PmRange range = {mapping->start + start, mapping->start + MIN(at, size)};
        if (start < size)
            g_array_append_val(ranges, range);
    }
}
