#include "heap_queries.h"

#include "heap/allocator/heap_figures.h"
#include "heap/census/block_types.h"
#include "heap/census/census.h"
#include "heap/census/holders.h"
#include "heap/census/inspect.h"
#include "heap/census/reachability.h"
#include "heap/census/type_totals.h"
#include "render/text/census.h"

enum { TOP = 5, INSPECTED = 2 };

static void check_totals(PmHeapTarget *target)
{
    g_auto(PmHeapStats) stats = {0};
    pm_heap_stats_read(&(PmSamplerSettings){0}, target->space, &stats);
    const gint64 *figure = stats.heap.figure;
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        g_assert_true(figure[i] >= 0 || figure[i] == PM_UNKNOWN);
    if (figure[PM_HEAP_IN_USE] != PM_UNKNOWN)
        g_assert_cmpint(figure[PM_HEAP_IN_USE] + figure[PM_HEAP_FREE], ==, figure[PM_HEAP_SYSTEM]);
}

static void check_index(const PmGraph *graph)
{
    guint64 end = 0;
    for (guint i = 0; i < graph->objects->len; i++) {
        const PmObject *object = pm_graph_object(graph, i);
        g_assert_cmpuint(object->address, >=, end);
        end = object->address + object->size;
        g_assert_cmpuint(end, >, object->address);
        g_assert_cmpuint(pm_graph_find(graph, object->address), ==, i);
        g_assert_cmpuint(pm_graph_find(graph, end - 1), ==, i);
    }
}

static json_int_t count_of(const json_t *answer)
{
    return json_integer_value(json_object_get(answer, "count"));
}

/* Takes `answer`, and returns it. */
static json_t *render(json_t *answer, PmCensusWriter write)
{
    g_assert_nonnull(answer);
    g_autoptr(GString) out = g_string_new(NULL);
    json_object_update_new(answer, json_pack("{si ss ss}", "pid", 1, "program", "", "heap", ""));
    write(out, answer, TOP);
    return answer;
}

static void check_holders(const PmGraph *graph, guint object)
{
    guint type = pm_graph_object(graph, object)->type, found;
    g_autofree char *name = pm_block_type_for(graph, pm_graph_type_of(graph, object));
    pm_type_totals_find_type(graph, name, &found, NULL);
    g_autoptr(GArray) instances = pm_type_totals_instances(graph, type);
    g_autoptr(json_t) holders = render(pm_holders_of(graph, type), pm_census_write_holders);
    const json_t *groups = json_object_get(holders, "groups");
    json_int_t count = count_of(json_object_get(holders, "unreachable")) +
                       count_of(json_object_get(holders, "possible"));
    for (gsize i = 0; i < json_array_size(groups); i++)
        count += count_of(json_array_get(groups, i));
    if ((json_int_t)json_array_size(groups) ==
        json_integer_value(json_object_get(holders, "group_count")))
        g_assert_cmpint(count, ==, instances->len);
}

static void check_graph(const PmGraph *graph)
{
    guint count = graph->objects->len, reached;
    check_index(graph);
    g_autoptr(json_t) types = render(pm_type_totals_types(graph), pm_census_write_types);
    g_autoptr(json_t) leaks = render(pm_type_totals_leaks(graph), pm_census_write_leaks);
    g_autoptr(PmPaths) paths = pm_paths_find(graph);
    const guint *order = pm_paths_order(paths, &reached);
    g_assert_cmpint(count_of(types), ==, count);
    g_assert_cmpint(count_of(leaks) + pm_json_integer(leaks, "possible_count") + reached, ==,
                    count);
    for (guint i = 0; i < MIN(count, INSPECTED); i++) {
        /* The end of the longest path, and then any object. */
        guint object = i == 0 && reached > 0 ? order[reached - 1] : count / 2;
        json_decref(render(pm_inspect_show(graph, object), pm_census_write_show));
        json_decref(render(pm_inspect_why(graph, object), pm_census_write_why));
        check_holders(graph, object);
    }
}

void fuzz_heap_queries(PmHeapTarget *target, gboolean is_native)
{
    check_totals(target);
    g_autoptr(GError) error = NULL;
    g_autoptr(PmGraph) graph = pm_census_take(target, 0, is_native ? PM_CENSUS_NATIVE : 0, &error);
    g_assert_true(!graph != !error);
    if (graph)
        check_graph(graph);
}
