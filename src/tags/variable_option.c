#include "tags/variable_option.h"

#include "base/error.h"

#include <string.h>

static const struct {
    const char *name;
    PmValueKind kind;
} types[] = {
    {"int", PM_VALUE_SIGNED},    {"uint", PM_VALUE_UNSIGNED}, {"unsigned", PM_VALUE_UNSIGNED},
    {"chars", PM_VALUE_CHARS},   {"char[]", PM_VALUE_CHARS},  {"pointer", PM_VALUE_POINTER},
    {"char*", PM_VALUE_POINTER}, {"string", PM_VALUE_STRING}, {"std::string", PM_VALUE_STRING},
};

char *pm_variable_option_parse(const char *text, PmValueKind *kind, GError **error)
{
    const char *name = g_str_has_prefix(text, "::") ? text + 2 : text, *end = strchrnul(name, ':');
    while (g_str_has_prefix(end, "::"))
        end = strchrnul(end + 2, ':');
    *kind = PM_VALUE_UNKNOWN;
    for (gsize i = 0; *end && i < G_N_ELEMENTS(types); i++)
        if (g_ascii_strcasecmp(end + 1, types[i].name) == 0)
            *kind = types[i].kind;
    if (end == name || end[-1] == ':')
        pm_fail(error, PM_ERROR_USAGE, "the symbol is empty");
    else if (*end && *kind == PM_VALUE_UNKNOWN)
        pm_fail(error, PM_ERROR_USAGE, "'%s' is not a type; give " PM_VARIABLE_TYPES, end + 1);
    else
        return g_strndup(name, (gsize)(end - name));
    return NULL;
}
