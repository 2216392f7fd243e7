#include "profile/selector.h"

#include "base/error.h"
#include "base/units.h"
#include "profile/experiments.h"
#include "profile/labels.h"

#include <string.h>

gboolean pm_time_range_holds(const PmTimeRange *range, gint64 time_us)
{
    return time_us >= range->since_us && (range->until_us == 0 || time_us < range->until_us);
}

void pm_time_range_narrow(PmTimeRange *range, const PmTimeRange *other)
{
    range->since_us = MAX(range->since_us, other->since_us);
    if (range->until_us == 0 || (other->until_us != 0 && other->until_us < range->until_us))
        range->until_us = other->until_us;
}

static gboolean add_term(PmSelector *selector, const char *term, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(term, "=", 2);
    if (!parts[0] || !*g_strstrip(parts[0]) || (parts[1] && !*g_strstrip(parts[1])))
        return pm_fail(error, PM_ERROR_INVALID, "each term must be an ID or KEY=VALUE");
    if (strchr(term, ',') && (!parts[1] || g_ascii_strcasecmp(parts[0], "experiment") == 0))
        return pm_fail(error, PM_ERROR_INVALID,
                       "two commas stand for one, which only a label's value can have");
    if (!parts[1])
        return pm_experiments_add(&selector->experiments, parts[0], error);
    if (g_ascii_strcasecmp(parts[0], "experiment") == 0)
        return pm_experiments_add(&selector->experiments, parts[1], error);
    gint64 *bound = g_ascii_strcasecmp(parts[0], "since") == 0   ? &selector->range.since_us
                    : g_ascii_strcasecmp(parts[0], "until") == 0 ? &selector->range.until_us
                                                                 : NULL;
    if (bound && *bound == 0)
        return pm_time_parse(parts[1], bound, error);
    if (bound || json_object_get(selector->labels, parts[0]))
        return pm_fail(error, PM_ERROR_INVALID, "%s is given twice", parts[0]);
    return pm_labels_assign(selector->labels, term, error) &&
           pm_labels_check(selector->labels, error);
}

/* As strsep at a comma, but two commas stand for one within the term. */
static char *next_term(char **rest)
{
    char *term = *rest, *from = term, *to = term;
    while (*from && (*from != ',' || from[1] == ',')) {
        from += *from == ',';
        *to++ = *from++;
    }
    *rest = *from ? from + 1 : NULL;
    *to = '\0';
    return term;
}

PmSelector *pm_selector_parse(const char *text, GError **error)
{
    g_autoptr(PmSelector) selector = g_new(PmSelector, 1);
    *selector = (PmSelector){g_strdup(""), json_object()};
    g_autofree char *terms = g_strdup(text);
    for (char *rest = terms; rest;) {
        g_autoptr(GError) problem = NULL;
        if (!add_term(selector, next_term(&rest), &problem)) {
            pm_fail(error, PM_ERROR_USAGE, "'%.200s' is not a selector: %s", text,
                    problem->message);
            return NULL;
        }
    }
    return g_steal_pointer(&selector);
}

char *pm_selector_format(const PmSelector *selector)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(GStrv) ids = g_strsplit(selector->experiments, ",", -1);
    for (char **id = ids; *id; id++)
        g_string_append_printf(text, ",experiment=%s", *id);
    const char *key;
    json_t *value;
    json_object_foreach (selector->labels, key, value) {
        g_autoptr(GString) doubled = g_string_new(json_string_value(value));
        g_string_replace(doubled, ",", ",,", 0);
        g_string_append_printf(text, ",%s=%s", key, doubled->str);
    }
    if (selector->range.since_us != 0)
        g_string_append_printf(text, ",since=%s",
                               pm_time_text(selector->range.since_us, TRUE).text);
    if (selector->range.until_us != 0)
        g_string_append_printf(text, ",until=%s",
                               pm_time_text(selector->range.until_us, TRUE).text);
    return text->len > 0 ? g_strdup(text->str + 1) : NULL;
}

PmProfile *pm_query_create_profile(const PmQuery *query)
{
    PmProfile *profile = pm_profile_create(query->type);
    profile->sample_clusters = query->with_sample_clusters ? pm_sample_clusters_create() : NULL;
    return profile;
}

void pm_selector_destroy(PmSelector *selector)
{
    g_free(selector->experiments);
    json_decref(selector->labels);
    g_free(selector);
}
