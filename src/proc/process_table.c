#include "proc/process_table.h"

#include "base/child.h"
#include "base/file.h"
#include "proc/process.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

PmProcessTable *pm_process_table_read(void)
{
    PmProcessTable *table = g_new(PmProcessTable, 1);
    *table = (PmProcessTable){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL)};
    pm_autofd int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(proc, pids);
    for (guint i = 0; i < pids->len; i++) {
        PmProcessEntry entry = {.pid = g_array_index(pids, int, i)};
        if (pm_stat_of_live(entry.pid, &entry.stat) && !entry.stat.is_kernel_thread) {
            PmProcessEntry *kept = g_memdup2(&entry, sizeof entry);
            g_ptr_array_add(table->entries, kept);
            g_hash_table_insert(table->by_pid, GINT_TO_POINTER(entry.pid), kept);
        }
    }
    return table;
}

void pm_process_table_destroy(PmProcessTable *table)
{
    g_hash_table_unref(table->by_pid);
    g_ptr_array_unref(table->entries);
    g_free(table);
}

static const PmProcessEntry *find_entry(const PmProcessTable *table, int pid)
{
    return g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
}

gboolean pm_process_table_descends(const PmProcessTable *table, const PmProcessEntry *entry,
                                   int ancestor)
{
    /* PIDs that were reused while the table was read could form a ring. */
    for (guint steps = 0; entry && steps <= table->entries->len; steps++) {
        if (entry->pid == ancestor)
            return TRUE;
        entry = find_entry(table, entry->stat.parent);
    }
    return FALSE;
}

static gboolean path_is_named(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return g_str_equal(path, name) || (slash && g_str_equal(slash + 1, name));
}

gboolean pm_process_table_entry_is_named(const PmProcessEntry *entry, const char *name)
{
    if (g_str_equal(entry->stat.name, name))
        return TRUE;
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", entry->pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    if (program) {
        pm_path_strip_deleted(program);
        if (path_is_named(program, name))
            return TRUE;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", entry->pid);
    pm_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    char first[PATH_MAX] = "";
    return read(fd, first, sizeof first - 1) > 0 && path_is_named(first, name);
}

static gboolean is_sampler(const PmProcessEntry *entry)
{
    return entry && (entry->pid == getpid() || g_str_equal(entry->stat.name, "pmprof-daemon") ||
                     g_str_equal(entry->stat.name, "pmprof-once"));
}

gboolean pm_process_table_is_profiler(const PmProcessTable *table, const PmProcessEntry *entry)
{
    gboolean is_helper = g_str_has_prefix(entry->stat.name, "gdb") ||
                         g_strv_contains(PM_HELPER_NAMES, entry->stat.name);
    return is_sampler(entry) || (is_helper && is_sampler(find_entry(table, entry->stat.parent)));
}
