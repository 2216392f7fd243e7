#include "runtime/dotnet/names.h"

#include <string.h>

/* Each argument of a generic type comes as "[Type, Assembly]". */
static void append_without_assemblies(GString *out, const char *type)
{
    for (const char *at = type; *at; at++) {
        if (g_str_has_prefix(at, ", ") && strchr(at, ']'))
            at = strchr(at, ']');
        else if (*at != '[' || at == type || (at[-1] != '[' && at[-1] != ','))
            g_string_append_c(out, *at);
    }
}

/* The name of an interface's method may hold any type between angle brackets. */
static gsize length_before_arguments(const char *name)
{
    int nesting = 0;
    const char *at = name;
    for (; *at && (nesting > 0 || (*at != '(' && !g_str_has_prefix(at, "[["))); at++)
        nesting += (*at == '<') - (*at == '>');
    return (gsize)(at - name);
}

static const char *after_type(const char *method, const char *type)
{
    return type && g_str_has_prefix(method, type) && method[strlen(type)] == '.'
               ? method + strlen(type) + 1
               : NULL;
}

char *pm_dotnet_method_name(const char *method, const char *type)
{
    static const char *const made_up[] = {"DynamicClass", "ILStubClass"};
    const char *name = after_type(method, type);
    for (gsize i = 0; !name && i < G_N_ELEMENTS(made_up); i++) {
        name = after_type(method, made_up[i]);
        type = "dynamicClass";
    }
    if (!name)
        return NULL;
    GString *out = g_string_new(NULL);
    append_without_assemblies(out, type);
    g_string_append(out, "::");
    g_string_append_len(out, name, (gssize)length_before_arguments(name));
    return g_string_free(out, FALSE);
}
