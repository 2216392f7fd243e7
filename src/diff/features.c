#include "diff/features.h"

#include "base/index.h"

static void init(PmFeatures *features)
{
    for (int side = 0; side < PM_SIDES; side++) {
        features->members[side] = g_array_sized_new(FALSE, FALSE, sizeof(guint), 1);
        features->starts[side] = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(guint)), 1);
    }
}

void pm_features_deinit(PmFeatures *features)
{
    for (int side = 0; side < PM_SIDES; side++) {
        g_clear_pointer(&features->starts[side], g_array_unref);
        g_clear_pointer(&features->members[side], g_array_unref);
    }
}

typedef struct {
    GPtrArray *names;
    GHashTable *numbers; /* by name; see pm_index_assign */
    GPtrArray *last_seen_in;
} Functions;

static void add_functions(Functions *functions, const PmEntry *entry, GArray *members)
{
    for (guint depth = 0; depth < entry->stack->depth; depth++) {
        void *name = (void *)entry->stack->frames[depth]->function;
        guint number;
        if (pm_index_assign(functions->numbers, name, &number)) {
            g_ptr_array_add(functions->names, name);
            g_ptr_array_add(functions->last_seen_in, NULL);
        }
        if (depth == 0)
            g_array_append_val(members, (guint){2 * number + 1});
        if (functions->last_seen_in->pdata[number] != entry)
            g_array_append_val(members, (guint){2 * number});
        functions->last_seen_in->pdata[number] = (void *)entry;
    }
}

GPtrArray *pm_features_of_functions(const PmProfile *const profile[PM_SIDES], PmFeatures *features)
{
    init(features);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) last_seen_in = g_ptr_array_new();
    Functions functions = {g_ptr_array_new(), numbers, last_seen_in};
    for (int side = 0; side < PM_SIDES; side++) {
        for (guint i = 0; i < last_seen_in->len; i++)
            last_seen_in->pdata[i] = NULL;
        for (guint i = 0; i < profile[side]->entries->len; i++) {
            add_functions(&functions, profile[side]->entries->pdata[i], features->members[side]);
            g_array_append_val(features->starts[side], features->members[side]->len);
        }
    }
    features->count = 2 * functions.names->len;
    features->has_totals = TRUE;
    return functions.names;
}

void pm_features_of_whole(const PmProfile *const profile[PM_SIDES], PmFeatures *features)
{
    init(features);
    for (int side = 0; side < PM_SIDES; side++) {
        for (guint i = 0; i < profile[side]->entries->len; i++) {
            g_array_append_val(features->members[side], (guint){0});
            g_array_append_val(features->starts[side], features->members[side]->len);
        }
    }
    features->count = 1;
}

GPtrArray *pm_features_of_paths(const PmTree *tree, gint64 least, PmFeatures *features)
{
    init(features);
    GPtrArray *chosen = g_ptr_array_new();
    g_autofree guint *numbers = g_new0(guint, tree->nodes->len);
    for (guint i = 0; i < tree->nodes->len; i++) {
        PmNode *node = tree->nodes->pdata[i];
        gint64 samples = node->samples[PM_SIDE_A] + node->samples[PM_SIDE_B];
        /* Only unsampled time has none. */
        if ((samples >= least || samples == 0) && !pm_node_repeats_parent(node)) {
            g_ptr_array_add(chosen, node);
            numbers[i] = chosen->len;
        }
    }
    for (int side = 0; side < PM_SIDES; side++) {
        for (guint i = 0; i < tree->leaves[side]->len; i++) {
            for (const PmNode *node = tree->leaves[side]->pdata[i]; node; node = node->parent)
                if (numbers[node->index] > 0)
                    g_array_append_val(features->members[side], (guint){numbers[node->index] - 1});
            g_array_append_val(features->starts[side], features->members[side]->len);
        }
    }
    features->count = chosen->len;
    return chosen;
}
