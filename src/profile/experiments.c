#include "profile/experiments.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

static gboolean add_id(GPtrArray *ids, const char *id, GError **error)
{
    if (!*id || g_ptr_array_find_with_equal_func(ids, id, g_str_equal, NULL))
        return TRUE;
    if (strlen(id) > PM_MAX_EXPERIMENT_ID)
        return pm_fail(error, PM_ERROR_LIMIT, "an experiment ID is longer than %d bytes",
                       PM_MAX_EXPERIMENT_ID);
    if (ids->len == PM_MAX_EXPERIMENTS)
        return pm_fail(error, PM_ERROR_LIMIT, "a sample can be in at most %d experiments",
                       PM_MAX_EXPERIMENTS);
    g_ptr_array_add(ids, g_strdup(id));
    return TRUE;
}

gboolean pm_experiments_add(char **set, const char *list, GError **error)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *both = g_strconcat(*set ?: "", ",", list, NULL);
    g_autofree char *valid = g_utf8_make_valid(both, -1);
    for (char *rest = valid; rest;)
        if (!add_id(ids, g_strstrip(strsep(&rest, ",\r\n")), error))
            return FALSE;
    g_ptr_array_sort(ids, pm_text_compare_indirect);
    g_ptr_array_add(ids, NULL);
    g_free(*set);
    *set = g_strjoinv(",", (char **)ids->pdata);
    return TRUE;
}

gboolean pm_experiments_include(const char *set, const char *part)
{
    g_auto(GStrv) ids = g_strsplit(set, ",", -1), wanted = g_strsplit(part, ",", -1);
    for (char **id = wanted; *id; id++)
        if (!g_strv_contains((const char *const *)ids, *id))
            return FALSE;
    return TRUE;
}

json_t *pm_experiments_to_json(const char *set)
{
    g_auto(GStrv) ids = g_strsplit(set, ",", -1);
    json_t *array = json_array();
    for (char **id = ids; *id; id++)
        json_array_append_new(array, json_string(*id));
    return array;
}

char *pm_experiments_from_json(json_t *array, GError **error)
{
    g_autofree char *set = g_strdup("");
    if (!pm_json_unpack(array, "experiments", error, "[]"))
        return NULL;
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *id;
        if (!pm_json_unpack(json_array_get(array, i), "experiment ID", error, "s", &id) ||
            !pm_experiments_add(&set, id, error))
            return NULL;
    }
    return g_steal_pointer(&set);
}
