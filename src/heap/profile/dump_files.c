#include "heap/profile/dump_files.h"

#include "base/file.h"
#include "base/input.h"
#include "base/text.h"
#include "proc/root.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

gint64 pm_heap_dump_file_time_us(const struct stat *status)
{
    /* The time is the target's to set. */
    return CLAMP(status->st_mtim.tv_sec, 0, G_MAXUINT32) * G_USEC_PER_SEC +
           status->st_mtim.tv_nsec / 1000;
}

static gboolean is_stem_of(const char *name, const char *stem, char **fields)
{
    g_autofree char *tail = g_strjoinv(".", fields);
    return g_str_has_prefix(name, stem) && strlen(name) == strlen(stem) + 1 + strlen(tail);
}

gboolean pm_heap_dump_file_parse_name(const char *name, const char *stem, PmHeapDumpFile *file)
{
    enum { FIELDS = 4 };
    if (!g_str_has_suffix(name, ".heap"))
        return FALSE;
    g_auto(GStrv) parts = g_strsplit(name, ".", -1);
    guint count = g_strv_length(parts);
    if (count <= FIELDS)
        return FALSE;
    char **fields = parts + count - FIELDS;
    guint64 pid;
    if (!g_ascii_string_to_unsigned(fields[0], 10, 1, G_MAXINT, &pid, NULL) ||
        !g_ascii_string_to_unsigned(fields[1], 10, 0, G_MAXUINT64, &file->sequence, NULL))
        return FALSE;
    file->pid = (int)pid;
    file->is_at_exit = g_str_equal(fields[2], "f");
    /* The kernel numbers its namespaces from just under 2^32. */
    if (count == FIELDS + 1 || !g_ascii_string_to_unsigned(fields[-1], 10, 0xe0000000, G_MAXUINT32,
                                                           &file->pid_namespace, NULL))
        file->pid_namespace = 0;
    return !stem || is_stem_of(name, stem, fields) ||
           (file->pid_namespace != 0 && is_stem_of(name, stem, fields - 1));
}

static void file_deinit(void *file)
{
    g_free(((PmHeapDumpFile *)file)->name);
}

static int compare_files(const void *left, const void *right)
{
    const PmHeapDumpFile *a = left, *b = right;
    return a->time_us != b->time_us ? PM_COMPARE(a->time_us, b->time_us)
                                    : PM_COMPARE(a->sequence, b->sequence);
}

GArray *pm_heap_dump_files_list(int directory, const char *stem, int pid)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(PmHeapDumpFile));
    g_array_set_clear_func(files, file_deinit);
    DIR *listing = fdopendir(openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        PmHeapDumpFile file;
        struct stat status;
        if (!pm_heap_dump_file_parse_name(entry->d_name, stem, &file) ||
            (pid != 0 && file.pid != pid) ||
            fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        file.name = g_strdup(entry->d_name);
        file.time_us = pm_heap_dump_file_time_us(&status);
        file.owner = status.st_uid;
        g_array_append_val(files, file);
    }
    if (listing)
        closedir(listing);
    g_array_sort(files, compare_files);
    return files;
}

void pm_heap_dump_files_thin(GArray *files, guint most)
{
    PmHeapDumpFile *all = (PmHeapDumpFile *)files->data;
    for (guint64 i = 0; files->len > most && i < most; i++) {
        guint64 chosen = i + 1 == most ? files->len - 1 : i * (files->len - 2) / MAX(most - 2, 1);
        chosen = i + 2 == most ? files->len - 2 : chosen;
        PmHeapDumpFile file = all[chosen];
        all[chosen] = all[i];
        all[i] = file;
    }
    g_array_set_size(files, MIN(files->len, most));
}

PmJemallocDump *pm_heap_dump_file_read_fd(int fd, const char *name, gint64 *time_us, GError **error)
{
    g_autoptr(GString) content = fd >= 0 ? pm_read_all(fd, PM_MAX_JEMALLOC_DUMP) : NULL;
    struct stat status;
    if (!content || fstat(fd, &status) != 0) {
        pm_input_fail(name, PM_MAX_JEMALLOC_DUMP, error);
        return NULL;
    }
    if (time_us)
        *time_us = pm_heap_dump_file_time_us(&status);
    PmJemallocDump *dump = pm_jemalloc_dump_parse(content, error);
    if (!dump)
        g_prefix_error(error, "%s: ", name);
    return dump;
}

PmJemallocDump *pm_heap_dump_file_read(int directory, const char *name, gint64 *time_us,
                                       GError **error)
{
    pm_autofd int handle = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    pm_autofd int fd = pm_reopen_regular(handle);
    return pm_heap_dump_file_read_fd(fd, name, time_us, error);
}
