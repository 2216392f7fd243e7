#include "container/scope.h"

#include "base/json.h"
#include "container/cgroup.h"
#include "container/labels.h"
#include "container/membership.h"
#include "container/service_name.h"
#include "proc/process_table.h"
#include "profile/labels.h"

#include <string.h>

void pm_scope_deinit(PmScope *scope)
{
    g_clear_pointer(&scope->pids, g_array_unref);
    g_clear_pointer(&scope->names, g_strfreev);
    g_clear_pointer(&scope->containers, g_strfreev);
    g_clear_pointer(&scope->include, g_strfreev);
    g_clear_pointer(&scope->exclude, g_strfreev);
}

gboolean pm_scope_has_containers(const PmScope *scope)
{
    return scope->host || scope->containers;
}

static gboolean picks_processes(const PmScope *scope)
{
    return scope->pids || scope->names || scope->family != 0;
}

gboolean pm_scope_is_everything(const PmScope *scope)
{
    return !picks_processes(scope) && !pm_scope_has_containers(scope);
}

GArray *pm_scope_own_pids(const PmScope *scope)
{
    return pm_scope_has_containers(scope) ? NULL : scope->pids;
}

gboolean pm_pids_contain(const GArray *pids, int pid)
{
    for (guint i = 0; pids && i < pids->len; i++)
        if (g_array_index(pids, int, i) == pid)
            return TRUE;
    return FALSE;
}

/* Not pmprof, not the process that holds a Kubernetes pod together, and not runc at work. */
static gboolean is_worth_sampling(const PmProcessTable *table, const PmProcessEntry *entry)
{
    return !pm_process_table_is_profiler(table, entry) &&
           !g_str_has_prefix(entry->stat.name, "runc:[") &&
           !(g_str_equal(entry->stat.name, "pause") && pm_inner_id(entry->pid) == 1);
}

static gboolean matches(const PmScope *scope, const PmProcessTable *table,
                        const PmProcessEntry *entry)
{
    if (scope->pids && pm_scope_has_containers(scope) &&
        pm_pids_contain(scope->pids, pm_inner_id(entry->pid)))
        return TRUE;
    if (!is_worth_sampling(table, entry) || pm_pids_contain(pm_scope_own_pids(scope), entry->pid))
        return FALSE;
    for (char **name = scope->names; name && *name; name++)
        if (pm_process_table_entry_is_named(entry, *name))
            return TRUE;
    return !picks_processes(scope) ||
           (scope->family != 0 && pm_process_table_descends(table, entry, scope->family));
}

/* From each container's ID to its PIDs that are worth sampling. */
static GHashTable *group_by_container(const PmProcessTable *table, PmMembership *membership)
{
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < table->entries->len; i++) {
        const PmProcessEntry *entry = table->entries->pdata[i];
        const char *id =
            is_worth_sampling(table, entry) ? pm_membership_of(membership, entry->pid) : NULL;
        if (!id)
            continue;
        GArray *pids = g_hash_table_lookup(groups, id);
        if (!pids) {
            pids = g_array_new(FALSE, FALSE, sizeof(int));
            g_hash_table_insert(groups, g_strdup(id), pids);
        }
        g_array_append_val(pids, entry->pid);
    }
    return groups;
}

/* A shorter beginning of an ID could as well be a name, such as "db". */
enum { LEAST_ID_PREFIX = 4 };

static gboolean label_matches(json_t *labels, const char *key, const char *glob)
{
    const char *value = pm_json_text(labels, key);
    return value && g_pattern_match_simple(glob, value);
}

static gboolean pattern_matches(json_t *labels, const char *pattern)
{
    const char *equals = strchr(pattern, '=');
    if (equals) {
        g_autofree char *key = g_strndup(pattern, (gsize)(equals - pattern));
        return label_matches(labels, key, equals + 1);
    }
    const char *id = pm_json_text(labels, "container");
    return (pm_is_container_id(id) && strlen(pattern) >= LEAST_ID_PREFIX &&
            g_str_has_prefix(id, pattern)) ||
           label_matches(labels, "container", pattern) ||
           label_matches(labels, "container_name", pattern) ||
           label_matches(labels, "pod", pattern);
}

/* Whether any of them does. The list may be NULL. */
static gboolean any_matches(json_t *labels, char **patterns)
{
    for (; patterns && *patterns; patterns++)
        if (pattern_matches(labels, *patterns))
            return TRUE;
    return FALSE;
}

static PmProcess *open_any(const GArray *pids)
{
    PmProcess *process = NULL;
    for (guint i = 0; i < pids->len && !process; i++)
        process = pm_process_open(g_array_index(pids, int, i), NULL);
    return process;
}

/* What patterns are matched with: the labels of the first of its `pids` that can be read. */
static json_t *filter_labels(const char *container, const GArray *pids)
{
    json_t *labels = json_object();
    g_autoptr(PmProcess) process = open_any(pids);
    if (process) {
        g_autofree char *service = pm_service_of(process);
        pm_labels_set(labels, "service", service);
        pm_container_add_labels(process, labels);
    }
    pm_labels_set(labels, "container", container);
    return labels;
}

gboolean pm_scope_has_filters(const PmScope *scope)
{
    return scope->containers || scope->include || scope->exclude;
}

static gboolean passes_filters(const PmScope *scope, const char *container, const GArray *pids)
{
    if (!pm_scope_has_filters(scope))
        return TRUE;
    g_autoptr(json_t) labels = filter_labels(container, pids);
    return (!scope->containers || any_matches(labels, scope->containers)) &&
           (!scope->include || any_matches(labels, scope->include)) &&
           !any_matches(labels, scope->exclude);
}

static gboolean is_refused(void *id, void *pids, void *scope)
{
    return !passes_filters(scope, id, pids);
}

GArray *pm_scope_find(const PmScope *scope, const char *container)
{
    GArray *given = pm_scope_own_pids(scope);
    GArray *pids = given ? g_array_copy(given) : g_array_new(FALSE, FALSE, sizeof(int));
    if (given && !scope->names && scope->family == 0)
        return pids;
    g_autoptr(PmProcessTable) table = pm_process_table_read();
    g_autoptr(PmMembership) membership = pm_membership_create();
    g_autoptr(GHashTable) admitted = NULL;
    if (pm_scope_has_containers(scope) && !container) {
        admitted = group_by_container(table, membership);
        g_hash_table_foreach_remove(admitted, is_refused, (void *)scope);
    }
    for (guint i = 0; i < table->entries->len; i++) {
        const PmProcessEntry *entry = table->entries->pdata[i];
        if (pm_scope_has_containers(scope)) {
            const char *id = pm_membership_of(membership, entry->pid);
            if (!id ||
                !(container ? g_str_equal(id, container) : g_hash_table_contains(admitted, id)))
                continue;
        }
        if (matches(scope, table, entry))
            g_array_append_val(pids, entry->pid);
    }
    return pids;
}

GHashTable *pm_scope_list_containers(void)
{
    g_autoptr(PmProcessTable) table = pm_process_table_read();
    g_autoptr(PmMembership) membership = pm_membership_create();
    return group_by_container(table, membership);
}

gboolean pm_scope_admits(const PmScope *scope, const char *container)
{
    g_autoptr(GArray) pids = pm_scope_find(&(PmScope){.host = TRUE}, container);
    return pids->len > 0 && passes_filters(scope, container, pids);
}
