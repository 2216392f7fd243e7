#include "profile/functions.h"

#include "base/error.h"
#include "base/index.h"
#include "base/text.h"
#include "profile/names.h"

#include <string.h>

static int compare_shares(const void *left, const void *right)
{
    const PmFunctionShare *a = *(PmFunctionShare *const *)left,
                          *b = *(PmFunctionShare *const *)right;
    /* As floats, so that the order in which samples were added up breaks no tie. */
    int order = PM_COMPARE((float)b->self, (float)a->self);
    if (order == 0)
        order = PM_COMPARE((float)b->total, (float)a->total);
    return order != 0 ? order : strcmp(a->name, b->name);
}

GPtrArray *pm_profile_functions(const PmProfile *profile)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        double share = entry->value / profile->value;
        for (guint depth = 0; depth < entry->stack->depth; depth++) {
            PmFunctionShare empty = {entry->stack->frames[depth]->function};
            guint index;
            if (pm_index_assign(indexes, empty.name, &index))
                g_ptr_array_add(list, g_memdup2(&empty, sizeof empty));
            PmFunctionShare *function = list->pdata[index];
            if (depth == 0)
                function->self += share;
            if (function->last_seen_in != entry)
                function->total += share;
            function->last_seen_in = entry;
        }
    }
    g_ptr_array_sort(list, compare_shares);
    return list;
}

static const char *find_function(const PmProfile *profile, const char *name, GError **error)
{
    enum { MAX_LISTED = 20 };
    g_autoptr(GPtrArray) functions = pm_profile_functions(profile);
    g_autoptr(GString) list = g_string_new(NULL);
    const char *found = NULL;
    guint count = 0;
    for (guint i = 0; i < functions->len; i++) {
        const char *candidate = ((const PmFunctionShare *)functions->pdata[i])->name;
        if (g_str_equal(candidate, name))
            return candidate;
        if (!strcasestr(candidate, name))
            continue;
        found = candidate;
        if (count++ < MAX_LISTED)
            g_string_append_printf(list, "\n  %s", candidate);
    }
    if (count == 0)
        pm_fail(error, PM_ERROR_NOT_FOUND, "no function's name holds '%s'", name);
    else if (count > 1)
        pm_fail(error, PM_ERROR_FAILED, "%u functions' names hold '%s'; give one, such as:%s",
                count, name, list->str);
    return count == 1 ? found : NULL;
}

const char *pm_profile_find_function(const PmProfile *profile, const char *name, GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) apart = pm_profile_with_builds_apart(profile, pool);
    return apart ? g_intern_string(find_function(apart, name, error))
                 : find_function(profile, name, error);
}

typedef struct {
    PmPool *pool;
    GHashTable *mixed; /* the names of modules that have several builds */
} Tagging;

/* NULL if the function has a name. */
static const char *unnamed_module(const PmFrame *frame, PmPool *pool)
{
    gsize length = pm_name_unnamed_module(frame->function);
    g_autofree char *module = length > 0 ? g_strndup(frame->function, length) : NULL;
    return pm_pool_text(pool, module);
}

static const PmFrame *tag_with_build(const PmFrame *frame, void *data)
{
    const Tagging *tagging = data;
    const char *module = unnamed_module(frame, tagging->pool);
    g_autofree char *name = g_hash_table_contains(tagging->mixed, module)
                                ? pm_name_with_build(frame->function, frame->build_id)
                                : NULL;
    PmFrame copy = *frame;
    copy.function = name ?: frame->function;
    return pm_pool_frame(tagging->pool, &copy);
}

PmProfile *pm_profile_with_builds_apart(const PmProfile *profile, PmPool *pool)
{
    g_autoptr(GHashTable) builds = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) mixed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = pm_profile_frames(profile);
    for (guint i = 0; i < frames->len; i++) {
        const PmFrame *frame = frames->pdata[i];
        void *module = (void *)unnamed_module(frame, pool), *first;
        if (module && !g_hash_table_lookup_extended(builds, module, NULL, &first))
            g_hash_table_insert(builds, module, (void *)frame->build_id);
        else if (module && first != frame->build_id)
            g_hash_table_add(mixed, module);
    }
    return g_hash_table_size(mixed) > 0
               ? pm_profile_map(profile, pool, tag_with_build, NULL, &(Tagging){pool, mixed})
               : NULL;
}

static int compare_totals(const void *a, const void *b)
{
    return PM_COMPARE((float)(*(PmFunctionShare *const *)b)->total,
                      (float)(*(PmFunctionShare *const *)a)->total);
}

void pm_functions_sort_by_total(GPtrArray *functions)
{
    g_ptr_array_sort(functions, compare_totals);
}
