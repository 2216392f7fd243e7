/*
 * The shortest path is often the wrong answer: a list's Add has the list's array at hand, and a
 * stack keeps words from earlier work. So roots that last come first, and then those that own.
 */
#include "runtime/dotnet/heap.h"

enum { STATIC, HANDLE, OWNING_LOCAL, OWNED_ARRAY, PASSING, GUESS, GUESSED_ARRAY };

typedef struct {
    guint8 *is_seen;
    GHashTable *leaders; /* PmDotnetRoot, by its target: no other of its kind leads there */
    GArray *pending;
    const PmDotnetRoot *from;
} Search;

/* A caller owns what its callee merely gets to, as through an enumerator. */
static gboolean outranks(const PmDotnetRoot *later, const PmDotnetRoot *earlier)
{
    return later != earlier &&
           (later->root.tid != earlier->root.tid || later->name == earlier->name);
}

static void follow(guint target, guint64 offset G_GNUC_UNUSED, void *data)
{
    Search *search = data;
    if (!search->is_seen[target]) {
        search->is_seen[target] = TRUE;
        g_array_append_val(search->pending, target);
        return;
    }
    const PmDotnetRoot *leader = g_hash_table_lookup(search->leaders, GUINT_TO_POINTER(target));
    if (leader && outranks(search->from, leader))
        g_hash_table_remove(search->leaders, GUINT_TO_POINTER(target));
}

/* The targets of the roots of that kind to which no other such root leads. */
static GHashTable *find_leaders(const PmDotnetHeap *heap, PmRootKind kind)
{
    g_autofree guint8 *is_seen = g_malloc0(heap->graph.objects->len + 1);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
    Search search = {is_seen, g_hash_table_new(NULL, NULL), pending};
    for (guint i = 0; i < heap->roots->len; i++) {
        search.from = &g_array_index(heap->roots, PmDotnetRoot, i);
        if (search.from->root.kind != kind || is_seen[search.from->target])
            continue;
        g_hash_table_insert(search.leaders, GUINT_TO_POINTER(search.from->target),
                            (void *)search.from);
        for (follow(search.from->target, 0, &search); pending->len > 0;) {
            guint object = g_array_index(pending, guint, pending->len - 1);
            g_array_set_size(pending, pending->len - 1);
            pm_dotnet_references(&heap->graph, object, follow, &search);
        }
    }
    return search.leaders;
}

static guint rank_of(const PmDotnetHeap *heap, const PmDotnetRoot *root, GHashTable *owned)
{
    /* An array may be one that a collection has outgrown or is moving to, with the same items. */
    PmDotnetType *type;
    pm_dotnet_bytes(heap, root->target, &type);
    gboolean is_array = type->element_size > 0;
    switch (root->root.kind) {
    case PM_ROOT_HANDLE:
        return HANDLE;
    case PM_ROOT_STACK:
        if (!g_hash_table_contains(owned, GUINT_TO_POINTER(root->target)))
            return PASSING;
        return is_array ? OWNED_ARRAY : OWNING_LOCAL;
    case PM_ROOT_FINALIZER:
        return PASSING;
    case PM_ROOT_OTHER:
        return is_array ? GUESSED_ARRAY : GUESS;
    default:
        return STATIC;
    }
}

void pm_dotnet_roots_rank(PmDotnetHeap *heap)
{
    g_autoptr(GHashTable) owned = find_leaders(heap, PM_ROOT_STACK);
    g_autoptr(GHashTable) guessed = find_leaders(heap, PM_ROOT_OTHER);
    PmDotnetRoot *roots = (PmDotnetRoot *)heap->roots->data;
    guint kept = 0;
    for (guint i = 0; i < heap->roots->len; i++) {
        roots[i].root.rank = rank_of(heap, &roots[i], owned);
        if (roots[i].root.kind != PM_ROOT_OTHER ||
            g_hash_table_contains(guessed, GUINT_TO_POINTER(roots[i].target)))
            roots[kept++] = roots[i];
    }
    g_array_set_size(heap->roots, kept);
}
