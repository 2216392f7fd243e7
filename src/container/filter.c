#include "container/filter.h"

#include "container/cgroup.h"
#include "container/labels.h"
#include "profile/labels.h"

#include <string.h>

/* A shorter beginning of an ID could as well be a name, such as "db". */
enum { LEAST_ID_PREFIX = 4 };

static gboolean label_matches(json_t *labels, const char *key, const char *glob)
{
    const char *value = pm_json_text(labels, key);
    return value && g_pattern_match_simple(glob, value);
}

static gboolean matches(json_t *labels, const char *pattern)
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

gboolean pm_filter_matches(json_t *labels, char **patterns)
{
    for (; patterns && *patterns; patterns++)
        if (matches(labels, *patterns))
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

json_t *pm_filter_labels(const char *container, const GArray *pids)
{
    json_t *labels = json_object();
    g_autoptr(PmProcess) process = open_any(pids);
    if (process) {
        g_autofree char *program = g_path_get_basename(process->program);
        pm_labels_set(labels, "service", program);
        pm_container_add_labels(process, labels);
    }
    pm_labels_set(labels, "container", container);
    return labels;
}
