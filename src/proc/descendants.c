#include "proc/descendants.h"

#include "base/child.h"
#include "base/file.h"
#include "proc/stat.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STRANGER = 1, RELATIVE, MAX_GENERATIONS = 4096 };

struct PmDescendants {
    int ancestor;
    int proc, loadavg;
    long last_pid;
    gboolean is_settled;
    GHashTable *known; /* STRANGER or RELATIVE, by PID */
};

PmDescendants *pm_descendants_create(int ancestor)
{
    PmDescendants *family = g_new(PmDescendants, 1);
    *family = (PmDescendants){.ancestor = ancestor,
                              .proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                              .loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                              .known = g_hash_table_new(NULL, NULL)};
    return family;
}

void pm_descendants_destroy(PmDescendants *family)
{
    pm_close(&family->proc);
    pm_close(&family->loadavg);
    g_hash_table_unref(family->known);
    g_free(family);
}

/* The last field of loadavg is the newest PID. A fork takes its PID before it shows in /proc. */
static gboolean may_have_changed(PmDescendants *family)
{
    char text[128] = "";
    const char *last =
        pread(family->loadavg, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    long newest = last ? strtol(last, NULL, 10) : 0;
    gboolean was_settled = family->is_settled;
    family->is_settled = newest > 0 && newest == family->last_pid;
    family->last_pid = newest;
    return !was_settled || !family->is_settled;
}

static int classify(PmDescendants *family, int pid, int generations, GArray *newcomers)
{
    if (pid == family->ancestor)
        return RELATIVE;
    int kind = GPOINTER_TO_INT(g_hash_table_lookup(family->known, GINT_TO_POINTER(pid)));
    PmStat stat;
    if (kind != 0 || generations == MAX_GENERATIONS || !pm_stat_of_live(pid, &stat))
        return kind;
    gboolean is_helper =
        stat.parent == family->ancestor && g_strv_contains(PM_HELPER_NAMES, stat.name);
    kind = stat.parent == 0 || is_helper
               ? STRANGER
               : classify(family, stat.parent, generations + 1, newcomers);
    if (kind != 0)
        g_hash_table_insert(family->known, GINT_TO_POINTER(pid), GINT_TO_POINTER(kind));
    if (kind == RELATIVE)
        g_array_append_val(newcomers, pid);
    return kind;
}

GArray *pm_descendants_newcomers(PmDescendants *family)
{
    GArray *newcomers = g_array_new(FALSE, FALSE, sizeof(int));
    if (!may_have_changed(family))
        return newcomers;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(family->proc, pids);
    /* Forget those that ended, whose PIDs will be used again. */
    g_autoptr(GHashTable) before = g_steal_pointer(&family->known);
    family->known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pids->len; i++) {
        void *pid = GINT_TO_POINTER(g_array_index(pids, int, i));
        void *kind = g_hash_table_lookup(before, pid);
        if (kind)
            g_hash_table_insert(family->known, pid, kind);
    }
    for (guint i = 0; i < pids->len; i++)
        classify(family, g_array_index(pids, int, i), 0, newcomers);
    return newcomers;
}
