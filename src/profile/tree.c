#include "profile/tree.h"

#include <string.h>

static guint node_hash(const void *key)
{
    const PmNode *node = key;
    return g_direct_hash(node->parent) * 31 + g_direct_hash(node->name);
}

static gboolean node_equal(const void *left, const void *right)
{
    const PmNode *a = left, *b = right;
    return a->parent == b->parent && a->name == b->name;
}

static PmNode *child_of(GPtrArray *nodes, GHashTable *index, PmNode *parent, const char *name)
{
    PmNode key = {.name = name, .parent = parent, .depth = parent->depth + 1};
    PmNode *child = g_hash_table_lookup(index, &key);
    if (!child) {
        child = g_memdup2(&key, sizeof key);
        g_hash_table_add(index, child);
        g_ptr_array_add(nodes, child);
    }
    return child;
}

static int compare_names(const void *left, const void *right)
{
    return g_strcmp0((*(PmNode *const *)left)->name, (*(PmNode *const *)right)->name);
}

GPtrArray *pm_tree_build(const PmProfile *profile)
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func(g_free);
    PmNode *root = g_new0(PmNode, 1);
    g_ptr_array_add(nodes, root);
    g_autoptr(GHashTable) index = g_hash_table_new(node_hash, node_equal);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        pm_entry_path(entry, path);
        PmNode *node = root;
        for (guint depth = 0; depth < path->len; depth++)
            node = child_of(nodes, index, node, path->pdata[depth]);
        for (; node; node = node->parent) {
            node->samples += entry->samples;
            node->seconds += entry->seconds;
        }
    }
    g_ptr_array_sort(nodes, compare_names);
    for (guint i = nodes->len; i-- > 1;) {
        PmNode *node = nodes->pdata[i];
        node->next_sibling = node->parent->first_child;
        node->parent->first_child = node;
    }
    return nodes;
}
