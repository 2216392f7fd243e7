#include "profile/grouping.h"

#include "base/error.h"
#include "profile/labels.h"

const char PM_GROUP_THREAD[] = "thread", PM_GROUP_PROCESS[] = "process",
           PM_GROUP_EXPERIMENT[] = "experiment";

gboolean pm_grouping_parse(const char *text, PmGrouping *grouping, GError **error)
{
    const PmGrouping known[] = {PM_GROUP_THREAD, PM_GROUP_PROCESS, PM_GROUP_EXPERIMENT};
    *grouping = text;
    for (gsize i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_ascii_strcasecmp(text, known[i]) == 0)
            *grouping = known[i];
    return pm_label_key_is_valid(text) ||
           pm_fail(error, PM_ERROR_USAGE,
                   "'%s' is not thread, process, experiment or the key of a label", text);
}

gboolean pm_grouping_is_label(PmGrouping grouping)
{
    return grouping && grouping != PM_GROUP_THREAD && grouping != PM_GROUP_PROCESS &&
           grouping != PM_GROUP_EXPERIMENT;
}

gboolean pm_grouping_spans_processes(PmGrouping grouping)
{
    return grouping == PM_GROUP_EXPERIMENT || pm_grouping_is_label(grouping);
}

gboolean pm_grouping_check_for_timeline(PmGrouping grouping, GError **error)
{
    return !grouping || pm_grouping_spans_processes(grouping) ||
           pm_fail(error, PM_ERROR_USAGE,
                   "a timeline is by experiment or by a label, such as service, host or pid");
}

const char *pm_process_group(const char *path, int pid, PmPool *pool)
{
    g_autofree char *program = g_path_get_basename(path);
    g_autofree char *name = g_strdup_printf("%s (%d)", program, pid);
    return pm_pool_text(pool, name);
}

const char *pm_group_name(PmGrouping grouping, const char *value, PmPool *pool)
{
    if (!grouping || (value && *value))
        return pm_pool_text(pool, grouping ? value : "all");
    g_autofree char *name = g_strdup_printf("[no %s]", grouping);
    return pm_pool_text(pool, name);
}
