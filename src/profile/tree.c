#include "profile/tree.h"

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

/* Most nodes have one child, so `index` has only the later ones, and stays small enough to be
 * quick. */
static PmNode *child_of(GPtrArray *nodes, GHashTable *index, PmNode *parent, const char *name)
{
    PmNode *first = parent->first_child;
    if (first && first->name == name)
        return first;
    PmNode key = {.name = name, .parent = parent, .depth = parent->depth + 1, .index = nodes->len};
    PmNode *child = first ? g_hash_table_lookup(index, &key) : NULL;
    if (child)
        return child;
    child = g_memdup2(&key, sizeof key);
    g_ptr_array_add(nodes, child);
    if (!first)
        return parent->first_child = child;
    g_hash_table_add(index, child);
    child->next_sibling = first->next_sibling;
    return first->next_sibling = child;
}

static int compare_names(const void *left, const void *right)
{
    return g_strcmp0((*(PmNode *const *)left)->name, (*(PmNode *const *)right)->name);
}

static void add_side(PmTree *tree, GHashTable *index, int side, const PmProfile *profile,
                     gboolean inverted)
{
    tree->leaves[side] = g_ptr_array_new();
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (guint i = 0; profile && i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        pm_entry_path(entry, inverted, path);
        PmNode *node = tree->nodes->pdata[0];
        for (guint depth = 0; depth < path->len; depth++)
            node = child_of(tree->nodes, index, node, path->pdata[depth]);
        g_ptr_array_add(tree->leaves[side], node);
        for (guint left = path->len + 1; left > 0; left--, node = node->parent) {
            node->samples[side] += entry->samples;
            node->value[side] += entry->value;
        }
    }
}

static void sort_children(const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        PmNode **link = &((PmNode *)nodes->pdata[i])->first_child;
        if (!*link || !(*link)->next_sibling)
            continue;
        g_ptr_array_set_size(children, 0);
        for (PmNode *child = *link; child; child = child->next_sibling)
            g_ptr_array_add(children, child);
        g_ptr_array_sort(children, compare_names);
        for (guint k = 0; k < children->len; k++) {
            *link = children->pdata[k];
            link = &(*link)->next_sibling;
        }
        *link = NULL;
    }
}

PmTree *pm_tree_build(const PmProfile *a, const PmProfile *b, gboolean inverted)
{
    PmTree *tree = g_new(PmTree, 1);
    tree->nodes = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(tree->nodes, g_new0(PmNode, 1));
    g_autoptr(GHashTable) index = g_hash_table_new(node_hash, node_equal);
    add_side(tree, index, PM_SIDE_A, a, inverted);
    add_side(tree, index, PM_SIDE_B, b, inverted);
    sort_children(tree->nodes);
    return tree;
}

void pm_tree_destroy(PmTree *tree)
{
    g_ptr_array_unref(tree->nodes);
    for (int side = 0; side < PM_SIDES; side++)
        g_ptr_array_unref(tree->leaves[side]);
    g_free(tree);
}
