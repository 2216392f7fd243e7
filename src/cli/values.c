#include "cli/values.h"

#include "base/error.h"
#include "base/units.h"
#include "container/scope.h"
#include "profile/profile.h"

#include <math.h>

gboolean pm_parse_text(const char *text, void *field, GError **error)
{
    if (!*text)
        return pm_fail(error, PM_ERROR_USAGE, "the value is empty");
    g_free(*(char **)field);
    *(char **)field = g_strdup(text);
    return TRUE;
}

gboolean pm_parse_texts(const char *text, void *field, GError **error)
{
    char ***list = field;
    guint count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = (*list)[count + 1] = NULL;
    return pm_parse_text(text, &(*list)[count], error);
}

gboolean pm_parse_switch(const char *text, void *field, GError **error)
{
    static const char *const names[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    guint index = 1;
    if (text && !pm_parse_choice(text, names, G_N_ELEMENTS(names), &index, error))
        return FALSE;
    *(gboolean *)field = index % 2 == 1;
    return TRUE;
}

gboolean pm_parse_count(const char *text, void *field, GError **error)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, NULL))
        return pm_fail(error, PM_ERROR_USAGE, "'%s' is not a whole number from 1 to %d", text,
                       G_MAXINT);
    *(guint *)field = (guint)number;
    return TRUE;
}

/* Takes a list too, as pidof and pgrep print it. */
gboolean pm_parse_pids(const char *text, void *field, GError **error)
{
    GArray **pids = field;
    if (!*pids)
        *pids = g_array_new(FALSE, FALSE, sizeof(int));
    g_auto(GStrv) words = g_strsplit_set(text, ", \t\n", -1);
    for (char **word = words; *word; word++) {
        guint pid = 0;
        if (!**word)
            continue;
        if (!pm_parse_count(*word, &pid, NULL))
            return pm_fail(error, PM_ERROR_USAGE, "'%s' is not a PID; for a name, use --name",
                           *word);
        if (!pm_pids_contain(*pids, (int)pid))
            g_array_append_val(*pids, pid);
    }
    return (*pids)->len > 0 || pm_fail(error, PM_ERROR_USAGE, "the value is empty");
}

gboolean pm_parse_duration(const char *text, void *field, GError **error)
{
    return pm_duration_parse(text, field, error);
}

gboolean pm_parse_duration_or_zero(const char *text, void *field, GError **error)
{
    *(gint64 *)field = 0;
    return g_regex_match_simple("^0[a-z]*$", text, G_REGEX_CASELESS, 0) ||
           pm_parse_duration(text, field, error);
}

gboolean pm_parse_size(const char *text, void *field, GError **error)
{
    return pm_size_parse(text, field, error);
}

gboolean pm_parse_percent(const char *text, void *field, GError **error)
{
    return pm_percent_parse(text, field, error);
}

gboolean pm_parse_type(const char *text, void *field, GError **error)
{
    return pm_type_parse(text, field, error);
}

gboolean pm_parse_grouping(const char *text, void *field, GError **error)
{
    return pm_grouping_parse(g_intern_string(text), field, error);
}

gboolean pm_parse_time(const char *text, void *field, GError **error)
{
    return pm_time_parse(text, field, error);
}

gboolean pm_parse_choice(const char *text, const char *const *names, gsize count, void *field,
                         GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (gsize i = 0; i < count; i++) {
        if (!names[i])
            continue;
        if (g_ascii_strcasecmp(text, names[i]) == 0) {
            *(guint *)field = (guint)i;
            return TRUE;
        }
        g_string_append_printf(choices, "%s%s", choices->len > 0 ? ", " : "", names[i]);
    }
    return pm_fail(error, PM_ERROR_USAGE, "'%s' is not one of %s", text, choices->str);
}

gboolean pm_parse_threshold(const char *text, void *field, GError **error)
{
    char *rest;
    double percent = g_ascii_strtod(text, &rest);
    *(double *)field = percent / 100;
    return (rest != text && isfinite(percent) && percent >= 0 &&
            (!*rest || g_str_equal(rest, "%"))) ||
           pm_fail(error, PM_ERROR_USAGE, "'%s' is not a percentage such as 0 or 2.5", text);
}
