#include "container/scope.h"

#include "proc/table.h"

#include <sys/stat.h>

void pm_scope_deinit(PmScope *scope)
{
    g_clear_pointer(&scope->pids, g_array_unref);
    g_clear_pointer(&scope->names, g_strfreev);
}

gboolean pm_scope_is_everything(const PmScope *scope)
{
    return !scope->pids && !scope->names && scope->family == 0;
}

gboolean pm_scope_gives(const PmScope *scope, int pid)
{
    for (guint i = 0; scope->pids && i < scope->pids->len; i++)
        if (g_array_index(scope->pids, int, i) == pid)
            return TRUE;
    return FALSE;
}

static gboolean matches(const PmScope *scope, const PmTable *table, const PmTableEntry *entry)
{
    if (pm_table_is_profiler(table, entry) || pm_scope_gives(scope, entry->pid))
        return FALSE;
    /* The process that only holds a Kubernetes pod together. */
    if (pm_scope_is_everything(scope))
        return entry->pid != 1 || !g_str_equal(entry->stat.name, "pause");
    for (char **name = scope->names; name && *name; name++)
        if (pm_table_entry_is_named(entry, *name))
            return TRUE;
    return scope->family != 0 && pm_table_descends(table, entry, scope->family);
}

GArray *pm_scope_find(const PmScope *scope)
{
    GArray *pids = scope->pids ? g_array_copy(scope->pids) : g_array_new(FALSE, FALSE, sizeof(int));
    if (scope->pids && !scope->names && scope->family == 0)
        return pids;
    g_autoptr(PmTable) table = pm_table_read();
    for (guint i = 0; i < table->entries->len; i++) {
        const PmTableEntry *entry = table->entries->pdata[i];
        if (matches(scope, table, entry))
            g_array_append_val(pids, entry->pid);
    }
    return pids;
}

gboolean pm_in_container(void)
{
    const ino_t host_pid_namespace = 0xEFFFFFFC; /* fixed by the kernel */
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != host_pid_namespace;
}
