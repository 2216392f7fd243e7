#include "accounting/throttling.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/root.h"

#include <fcntl.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 16 };

typedef struct {
    const char *mount, *key;
    gint64 unit;
} Hierarchy;

static const Hierarchy version_1 = {"/sys/fs/cgroup/cpu", "throttled_time ", 1};
static const Hierarchy version_2 = {"/sys/fs/cgroup", "throttled_usec ", PM_MICROSECOND};

/* `root` is the process in whose root the directory is, or NULL for pmprof's own. */
static gint64 read_in(const Hierarchy *hierarchy, const PmProcess *root, const char *path)
{
    /* The first counts the quotas of the cgroup's ancestors too. Linux has had it since 6.6. */
    for (const char *const *name = (const char *[]){"cpu.stat.local", "cpu.stat", NULL}; *name;
         name++) {
        g_autofree char *file = g_build_filename(hierarchy->mount, path, *name, NULL);
        g_autoptr(GString) text = root ? pm_root_read(root, file, FILE_LIMIT)
                                       : pm_read_file_at(AT_FDCWD, file, FILE_LIMIT);
        const char *at = text ? strstr(text->str, hierarchy->key) : NULL;
        if (at)
            return (gint64)MIN(g_ascii_strtoull(at + strlen(hierarchy->key), NULL, 10),
                               (guint64)(G_MAXINT64 / PM_MICROSECOND)) *
                   hierarchy->unit;
    }
    return -1;
}

/* From another container, the path leads nowhere, but the process's own mount has it on top. */
static gint64 read_cgroup(const Hierarchy *hierarchy, const PmProcess *process, const char *path)
{
    gint64 time = strstr(path, "/..") ? -1 : read_in(hierarchy, NULL, path);
    return time >= 0 ? time : read_in(hierarchy, process, "/");
}

gint64 pm_throttled_time(const PmProcess *process)
{
    g_autoptr(GString) groups = pm_process_read_file(process, "cgroup");
    const char *unified = NULL;
    for (char *cursor = groups ? groups->str : "", *line; (line = pm_text_next_line(&cursor));) {
        g_auto(GStrv) fields = g_strsplit(line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (g_strv_contains((const char *const *)controllers, "cpu"))
            return read_cgroup(&version_1, process, fields[2]);
        unified = *controllers ? unified : strstr(line, "::") + 2;
    }
    return unified ? read_cgroup(&version_2, process, unified) : -1;
}
