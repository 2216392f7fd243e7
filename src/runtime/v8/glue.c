#include "runtime/v8/glue.h"

#include <string.h>

/* The first prefix that fits decides. */
static const struct {
    const char *prefix;
    PmV8Glue glue;
} rules[] = {
    {"v8::internal::Builtin_HandleApi", PM_V8_GLUE_FOLDED},
    {"v8::internal::Builtin_Impl_", PM_V8_GLUE_FOLDED},
    {"v8::internal::Builtin_", PM_V8_GLUE_LANDMARK},
    {"v8::internal::Heap::CollectGarbage", PM_V8_GLUE_LANDMARK},
    {"v8::internal::Runtime_Compile", PM_V8_GLUE_LANDMARK},
    {"v8::", PM_V8_GLUE_FOLDED},
    {"absl::", PM_V8_GLUE_FOLDED},
    {"cppgc::", PM_V8_GLUE_FOLDED},
    {"heap::base::", PM_V8_GLUE_FOLDED},
    {"unibrow::", PM_V8_GLUE_FOLDED},
    {"PushAllRegistersAndIterateStack", PM_V8_GLUE_FOLDED},
};

static PmV8Glue classify(const PmModule *module, guint64 address)
{
    g_autoptr(GArray) positions =
        pm_binary_describe_by_symbols(module->binary, address - module->bias);
    const char *name = g_array_index(positions, PmPosition, 0).function;
    /* Its lambdas are known by the function that they are in. */
    if (name && g_str_has_prefix(name, "v8::") && strstr(name, "{lambda"))
        return PM_V8_GLUE_FOLDED;
    for (gsize i = 0; name && i < G_N_ELEMENTS(rules); i++)
        if (g_str_has_prefix(name, rules[i].prefix))
            return rules[i].glue;
    return PM_V8_GLUE_NONE;
}

PmV8Glue pm_v8_glue_classify(PmSpace *space, GHashTable *known, guint64 address)
{
    void *glue;
    if (g_hash_table_lookup_extended(known, GSIZE_TO_POINTER(address), NULL, &glue))
        return GPOINTER_TO_UINT(glue);
    const PmModule *module = pm_space_module(space, address);
    if (!module || !module->binary)
        return PM_V8_GLUE_NONE;
    PmV8Glue found = classify(module, address);
    g_hash_table_insert(known, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(found));
    return found;
}
