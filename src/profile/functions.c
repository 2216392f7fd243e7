#include "profile/functions.h"

static PmFunctionShare *share_of(GHashTable *functions, const char *name)
{
    PmFunctionShare *function = g_hash_table_lookup(functions, name);
    if (!function) {
        function = g_new0(PmFunctionShare, 1);
        function->name = name;
        g_hash_table_insert(functions, (void *)name, function);
    }
    return function;
}

GHashTable *pm_profile_functions(const PmProfile *profile)
{
    GHashTable *functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        double share = entry->seconds / profile->seconds;
        for (guint depth = 0; depth < entry->stack->depth; depth++) {
            PmFunctionShare *function = share_of(functions, entry->stack->frames[depth]->function);
            if (depth == 0)
                function->self += share;
            if (function->last_seen_in != entry)
                function->total += share;
            function->last_seen_in = entry;
        }
    }
    return functions;
}
