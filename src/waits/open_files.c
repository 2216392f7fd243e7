#include "waits/open_files.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 200000 };

typedef struct {
    int pid, fd;
} Opening;

static void add_process(GHashTable *files, int pid, gint64 *budget)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    pm_autofd int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    if (directory >= 0)
        pm_list_ids(directory, fds);
    *budget -= fds->len;
    for (guint i = 0; *budget >= 0 && i < fds->len; i++) {
        Opening opening = {pid, g_array_index(fds, int, i)};
        char name[16], link[PATH_MAX] = "";
        g_snprintf(name, sizeof name, "%d", opening.fd);
        if (readlinkat(directory, name, link, sizeof link - 1) <= 0)
            continue;
        GArray *openings = g_hash_table_lookup(files, link);
        if (!openings)
            g_hash_table_insert(files, g_strdup(link),
                                openings = g_array_new(FALSE, FALSE, sizeof opening));
        g_array_append_val(openings, opening);
    }
}

GHashTable *pm_open_files_read(const PmProcessTable *processes)
{
    GHashTable *files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    gint64 budget = MOST_DESCRIPTORS;
    for (guint i = 0; budget >= 0 && i < processes->entries->len; i++)
        add_process(files, ((const PmProcessEntry *)processes->entries->pdata[i])->pid, &budget);
    if (budget < 0)
        g_hash_table_remove_all(files);
    return files;
}

/* The permissions of the link itself are those that the file was opened with. */
static gboolean is_open_for(const Opening *opening, int mode)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", opening->pid, opening->fd);
    struct stat link;
    return mode == O_RDWR ||
           (lstat(path, &link) == 0 && link.st_mode & (mode == O_RDONLY ? S_IRUSR : S_IWUSR));
}

int pm_open_files_holder(GHashTable *files, const char *link, int mode)
{
    const GArray *openings = g_hash_table_lookup(files, link);
    int found = 0;
    for (guint i = 0; openings && i < openings->len; i++) {
        const Opening *opening = &g_array_index(openings, Opening, i);
        if (opening->pid == found || !is_open_for(opening, mode))
            continue;
        if (found != 0)
            return 0;
        found = opening->pid;
    }
    return found;
}
