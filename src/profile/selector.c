#include "profile/selector.h"

#include "base/error.h"
#include "profile/experiments.h"
#include "profile/labels.h"

static gboolean add_term(PmSelector *selector, const char *term, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(term, "=", 2);
    if (!parts[0] || !*g_strstrip(parts[0]) || (parts[1] && !*g_strstrip(parts[1])))
        return pm_fail(error, PM_ERROR_INVALID, "each term must be an ID or KEY=VALUE");
    if (!parts[1])
        return pm_experiments_add(&selector->experiments, parts[0], error);
    if (g_ascii_strcasecmp(parts[0], "experiment") == 0)
        return pm_experiments_add(&selector->experiments, parts[1], error);
    if (json_object_get(selector->labels, parts[0]))
        return pm_fail(error, PM_ERROR_INVALID, "%s is given twice", parts[0]);
    return pm_labels_assign(selector->labels, term, error) &&
           pm_labels_check(selector->labels, error);
}

PmSelector *pm_selector_parse(const char *text, GError **error)
{
    g_autoptr(PmSelector) selector = g_new(PmSelector, 1);
    *selector = (PmSelector){g_strdup(""), json_object()};
    g_auto(GStrv) terms = g_strsplit(*text ? text : ",", ",", -1);
    for (char **term = terms; *term; term++) {
        g_autoptr(GError) problem = NULL;
        if (!add_term(selector, *term, &problem)) {
            pm_fail(error, PM_ERROR_USAGE, "'%.200s' is not a selector: %s", text,
                    problem->message);
            return NULL;
        }
    }
    return g_steal_pointer(&selector);
}

void pm_selector_destroy(PmSelector *selector)
{
    g_free(selector->experiments);
    json_decref(selector->labels);
    g_free(selector);
}
