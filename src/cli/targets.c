#include "cli/targets.h"

#include "base/error.h"
#include "base/text.h"
#include "proc/stat.h"

#include <stdlib.h>

static void explain_no_container(const PmScope *scope, GError **error)
{
    g_autofree char *wanted = g_strjoinv("' or '", scope->containers);
    g_autoptr(GArray) all = pm_scope_find(&(PmScope){.containers = scope->containers}, NULL);
    if (all->len > 0) {
        pm_fail(error, PM_ERROR_NOT_FOUND,
                "container '%s' has no such process; a PID must be the container's own", wanted);
        return;
    }
    g_autoptr(GHashTable) known = pm_scope_list_containers();
    g_autofree char **ids = (char **)g_hash_table_get_keys_as_array(known, NULL);
    qsort(ids, g_hash_table_size(known), sizeof *ids, pm_text_compare_indirect);
    g_autofree char *list = g_strjoinv("\n  ", ids);
    pm_fail(error, PM_ERROR_NOT_FOUND, "no container is called '%s'.\n%s%s", wanted,
            *ids ? "These are running:\n  "
                 : "None is in sight; other users' containers need root.",
            list);
}

GArray *pm_targets_find(const PmScope *scope, GError **error)
{
    g_autoptr(GArray) pids = pm_scope_find(scope, NULL);
    if (pids->len > 0)
        return g_steal_pointer(&pids);
    if (scope->containers) {
        explain_no_container(scope, error);
        return NULL;
    }
    g_autofree char *names = g_strjoinv("' or '", scope->names);
    pm_fail(error, PM_ERROR_NOT_FOUND,
            "no process is named '%s'.\nFix: look the name up with 'ps -e', or give --pid.", names);
    return NULL;
}

int pm_targets_find_one(const PmScope *scope, GError **error)
{
    enum { MOST_LISTED = 20 };
    g_autoptr(GArray) pids = pm_targets_find(scope, error);
    if (!pids || pids->len == 1)
        return pids ? g_array_index(pids, int, 0) : 0;
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(pids->len, MOST_LISTED); i++) {
        int pid = g_array_index(pids, int, i);
        PmStat stat;
        if (pm_stat_of_live(pid, &stat))
            g_string_append_printf(list, "\n  %d %s", scope->containers ? pm_inner_id(pid) : pid,
                                   stat.name);
    }
    pm_fail(error, PM_ERROR_USAGE, "%u processes match; choose one with --pid:%s", pids->len,
            list->str);
    return 0;
}
