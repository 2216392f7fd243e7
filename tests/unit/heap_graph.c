/* Reachability, paths and holders: on small graphs, and on random ones against a naive oracle. */
#include "units.h"

#include "heap/census/holders.h"
#include "heap/census/reachability.h"

enum { MOST = 24, MOST_ROOTS = 4, SIZE = 16, SEEDS = 1000, FAR = 1000 };

typedef struct {
    PmGraph graph;
    guint count, root_count;
    gboolean refers[MOST][MOST];
    struct {
        guint target;
        PmRoot root;
    } roots[MOST_ROOTS];
    guint distance[MOST][MOST]; /* the oracle; FAR if there is no path */
} Heap;

static void visit_references(const PmGraph *graph, guint object, PmReferenceVisitor visit,
                             void *data)
{
    const Heap *heap = (const Heap *)graph;
    for (guint target = 0; target < heap->count; target++)
        if (heap->refers[object][target])
            visit(target, 0, data);
}

static void visit_roots(const PmGraph *graph, PmRootVisitor visit, void *data)
{
    const Heap *heap = (const Heap *)graph;
    for (guint i = 0; i < heap->root_count; i++)
        visit(heap->roots[i].target, &heap->roots[i].root, data);
}

static char *name_root(const PmGraph *graph G_GNUC_UNUSED, PmRoot *root)
{
    return g_strdup_printf("root %lu", root->slot);
}

static json_t *describe(const PmGraph *graph G_GNUC_UNUSED, guint object G_GNUC_UNUSED,
                        gboolean is_whole G_GNUC_UNUSED)
{
    return json_object();
}

static void deinit(PmGraph *graph G_GNUC_UNUSED)
{
}

static void heap_destroy(Heap *heap)
{
    pm_graph_destroy(&heap->graph);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Heap, heap_destroy)

/* `types` has a letter for each object. `references` is as "01 12", for 0 to 1 and 1 to 2. */
static Heap *heap_create(const char *types, const char *references)
{
    static const PmGraphSource source = {visit_references, visit_roots, name_root, deinit,
                                         .describe = describe};
    Heap *heap = g_new0(Heap, 1);
    pm_graph_init(&heap->graph, &source);
    for (; types[heap->count]; heap->count++)
        pm_graph_add(&heap->graph, (heap->count + 1UL) * SIZE, SIZE,
                     pm_graph_type(&heap->graph, (char[]){types[heap->count], 0}), NULL);
    pm_graph_index(&heap->graph);
    g_auto(GStrv) pairs = g_strsplit(references, " ", -1);
    for (char **pair = pairs; *pair; pair++)
        heap->refers[(*pair)[0] - '0'][(*pair)[1] - '0'] = TRUE;
    return heap;
}

/* A root's slot is its number. */
static void add_root(Heap *heap, guint target, PmRootKind kind, guint rank)
{
    heap->roots[heap->root_count].target = target;
    heap->roots[heap->root_count].root = (PmRoot){kind, .slot = heap->root_count, .rank = rank};
    heap->root_count++;
}

/* Floyd and Warshall's algorithm. */
static void measure_distances(Heap *heap)
{
    for (guint from = 0; from < heap->count; from++)
        for (guint to = 0; to < heap->count; to++)
            heap->distance[from][to] = from == to ? 0 : heap->refers[from][to] ? 1 : FAR;
    for (guint via = 0; via < heap->count; via++)
        for (guint from = 0; from < heap->count; from++)
            for (guint to = 0; to < heap->count; to++)
                heap->distance[from][to] = MIN(heap->distance[from][to],
                                               heap->distance[from][via] + heap->distance[via][to]);
}

static guint below(GRand *random, guint end)
{
    return (guint)g_rand_int_range(random, 0, (int)end);
}

static Heap *random_heap(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    char types[MOST + 1] = {0};
    guint count = 1 + below(random, MOST);
    for (guint i = 0; i < count; i++)
        types[i] = "ABC"[below(random, 3)];
    Heap *heap = heap_create(types, "");
    for (guint left = below(random, 2 * count); left > 0; left--) {
        guint from = below(random, count);
        heap->refers[from][below(random, count)] = TRUE;
    }
    for (guint left = below(random, MOST_ROOTS + 1); left > 0; left--) {
        guint target = below(random, count), kind = below(random, PM_ROOT_OTHER + 1);
        add_root(heap, target, kind, below(random, 3));
    }
    measure_distances(heap);
    return heap;
}

/* Orders paths by their root's rank, then by their length. G_MAXUINT if there is none. */
static guint cost_from(const Heap *heap, guint64 root_number, guint object)
{
    const PmRoot *root = &heap->roots[root_number].root;
    guint distance = heap->distance[heap->roots[root_number].target][object];
    guint rank = root->kind == PM_ROOT_OTHER ? MAX(root->rank, 1) : root->rank;
    return distance == FAR ? G_MAXUINT : rank * FAR + distance;
}

static guint least_cost(const Heap *heap, guint object)
{
    guint least = G_MAXUINT;
    for (guint i = 0; i < heap->root_count; i++)
        least = MIN(least, cost_from(heap, i, object));
    return least;
}

static gboolean is_reachable(const Heap *heap, guint object)
{
    return least_cost(heap, object) != G_MAXUINT;
}

TEST(a_leaked_list_or_cycle_has_one_lost_object)
{
    /* 0 and 1 are held. 4, 3 and 2 are a list, which also points to 1. 5 and 6 are a cycle that
     * holds 7, and 8 points to itself. */
    g_autoptr(Heap) heap = heap_create("AAAAAAAAA", "01 10 43 32 21 56 65 67 88");
    add_root(heap, 0, PM_ROOT_GLOBAL, 0);
    g_autofree guint8 *reach = pm_reach_judge(&heap->graph);
    static const char names[] = {[PM_LOST] = 'L', [PM_LOST_INDIRECTLY] = 'i', [PM_REACHED] = 'r'};
    char letters[MOST] = {0};
    for (guint i = 0; i < heap->count; i++)
        letters[i] = names[reach[i]];
    assert_string_equal(letters, "rriiLLiiL");
}

/* Only its own cycle may point to a lost object, and it stands for all that it reaches. */
static void assert_stands_alone(const Heap *heap, const guint8 *reach, guint lost)
{
    for (guint other = 0; other < heap->count; other++) {
        gboolean is_reached = heap->distance[lost][other] < FAR;
        assert_true(is_reached || !heap->refers[other][lost]);
        if (other != lost && is_reached && heap->distance[other][lost] < FAR)
            assert_int_equal(reach[other], PM_LOST_INDIRECTLY);
    }
}

static gboolean is_under_lost(const Heap *heap, const guint8 *reach, guint object)
{
    for (guint other = 0; other < heap->count; other++)
        if (reach[other] == PM_LOST && heap->distance[other][object] < FAR)
            return TRUE;
    return FALSE;
}

TEST(reachability_agrees_with_the_transitive_closure)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Heap) heap = random_heap(seed);
        g_autofree guint8 *reach = pm_reach_judge(&heap->graph);
        for (guint i = 0; i < heap->count; i++) {
            assert_int_equal(reach[i] == PM_REACHED, is_reachable(heap, i));
            if (reach[i] == PM_LOST)
                assert_stands_alone(heap, reach, i);
            else if (reach[i] == PM_LOST_INDIRECTLY)
                assert_true(is_under_lost(heap, reach, i));
        }
    }
}

static void assert_best_path(const Heap *heap, const PmPaths *paths, guint object)
{
    PmRoot root;
    g_autoptr(GArray) path = pm_paths_to(paths, object, &root);
    assert_int_equal(path != NULL, is_reachable(heap, object));
    if (!path)
        return;
    const guint *step = (const guint *)path->data;
    assert_int_equal(step[0], heap->roots[root.slot].target);
    for (guint i = 1; i < path->len; i++)
        assert_true(heap->refers[step[i - 1]][step[i]]);
    assert_int_equal(step[path->len - 1], object);
    assert_int_equal(path->len - 1, heap->distance[step[0]][object]);
    assert_int_equal(cost_from(heap, root.slot, object), least_cost(heap, object));
}

TEST(a_path_is_the_shortest_from_the_lowest_rank)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Heap) heap = random_heap(seed);
        g_autoptr(PmPaths) paths = pm_paths_find(&heap->graph);
        for (guint i = 0; i < heap->count; i++)
            assert_best_path(heap, paths, i);
    }
}

TEST(of_two_roots_of_one_object_the_better_kind_is_named)
{
    g_autoptr(Heap) heap = heap_create("A", "");
    add_root(heap, 0, PM_ROOT_REGISTER, 0);
    add_root(heap, 0, PM_ROOT_GLOBAL, 0);
    add_root(heap, 0, PM_ROOT_STACK, 0);
    g_autoptr(PmPaths) paths = pm_paths_find(&heap->graph);
    assert_int_equal(pm_paths_root(paths, 0)->kind, PM_ROOT_GLOBAL);
}

static json_int_t count_of(const json_t *held)
{
    return json_integer_value(json_object_get(held, "count"));
}

/* As "2 root 0 A B; 1 unreachable": each group's count, root and types. */
static char *summarize_holders(Heap *heap, const char *type)
{
    g_autoptr(json_t) holders = pm_holders_of(&heap->graph, pm_graph_type(&heap->graph, type));
    GString *text = g_string_new(NULL);
    size_t i, j;
    json_t *group, *step;
    json_array_foreach(json_object_get(holders, "groups"), i, group)
    {
        g_string_append_printf(
            text, "%lld %s", count_of(group),
            json_string_value(json_object_get(json_object_get(group, "root"), "name")));
        json_array_foreach(json_object_get(group, "path"), j, step)
            g_string_append_printf(text, " %s", json_string_value(json_object_get(step, "type")));
        g_string_append(text, "; ");
    }
    g_string_append_printf(text, "%lld unreachable",
                           count_of(json_object_get(holders, "unreachable")));
    return g_string_free(text, FALSE);
}

TEST(holders_are_grouped_by_root_and_chain_with_the_largest_first)
{
    g_autoptr(Heap) heap = heap_create("ATBTTT", "01 23 24");
    add_root(heap, 0, PM_ROOT_GLOBAL, 0);
    add_root(heap, 2, PM_ROOT_GLOBAL, 0);
    g_autofree char *summary = summarize_holders(heap, "T");
    assert_string_equal(summary, "2 root 1 B T; 1 root 0 A T; 1 unreachable");
}

TEST(the_nodes_of_a_list_are_one_holder)
{
    g_autoptr(Heap) heap = heap_create("NNNNNTTTTT", "01 12 23 34 05 16 27 38 49");
    add_root(heap, 0, PM_ROOT_GLOBAL, 0);
    g_autofree char *summary = summarize_holders(heap, "T");
    assert_string_equal(summary, "5 root 0 N T; 0 unreachable");
}

TEST(holders_count_each_object_once)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Heap) heap = random_heap(seed);
        guint type = pm_graph_object(&heap->graph, 0)->type;
        json_int_t held = 0, unreachable = 0;
        for (guint i = 0; i < heap->count; i++)
            if (pm_graph_object(&heap->graph, i)->type == type)
                *(is_reachable(heap, i) ? &held : &unreachable) += 1;
        g_autoptr(json_t) holders = pm_holders_of(&heap->graph, type);
        assert_int_equal(count_of(holders), held + unreachable);
        assert_int_equal(count_of(json_object_get(holders, "unreachable")), unreachable);
        const json_t *groups = json_object_get(holders, "groups");
        for (size_t i = 0; i < json_array_size(groups); i++)
            held -= count_of(json_array_get(groups, i));
        assert_int_equal(held, 0);
    }
}

TEST(an_address_finds_its_object_among_gaps_and_large_objects)
{
    enum { OBJECTS = 5000, MOST_BITS = 19 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Heap) heap = heap_create("", "");
    PmGraph *graph = &heap->graph;
    assert_int_equal(pm_graph_find(graph, SIZE), PM_NO_OBJECT);
    for (guint64 i = 0, address = SIZE; i < OBJECTS; i++) {
        guint64 size = 1 + below(random, 1U << below(random, MOST_BITS));
        pm_graph_add(graph, address, size, 0, NULL);
        address += size + below(random, 1U << below(random, MOST_BITS));
    }
    pm_graph_index(graph);
    for (guint i = 0; i < OBJECTS; i++) {
        const PmObject *object = pm_graph_object(graph, i);
        guint64 end = object->address + object->size;
        assert_int_equal(pm_graph_find(graph, object->address), i);
        assert_int_equal(pm_graph_find(graph, end - 1), i);
        if (i + 1 == OBJECTS || object[1].address > end)
            assert_int_equal(pm_graph_find(graph, end), PM_NO_OBJECT);
    }
}
