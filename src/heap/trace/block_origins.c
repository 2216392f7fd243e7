#include "heap/trace/block_origins.h"

#include "base/index.h"
#include "base/text.h"
#include "heap/census/reachability.h"
#include "heap/trace/block_queries.h"
#include "protocol/capture_json.h"

static void add_address(GArray *addresses, const json_t *block)
{
    const char *text = pm_json_text(block, "address");
    if (text)
        g_array_append_val(addresses, ((guint64){g_ascii_strtoull(text, NULL, 16)}));
}

static void list_blocks(const PmGraph *graph, const json_t *answer, GArray *addresses)
{
    g_autofree guint8 *reach = json_object_get(answer, "leaks") ? pm_reach_judge(graph) : NULL;
    for (guint i = 0; reach && i < graph->objects->len; i++)
        if (reach[i] != PM_REACHED && !pm_reach_is_doubt(reach[i]))
            g_array_append_val(addresses, pm_graph_object(graph, i)->address);
    add_address(addresses, answer);
    const json_t *groups = json_object_get(answer, "groups");
    for (gsize i = 0; i < json_array_size(groups); i++)
        add_address(addresses, json_object_get(json_array_get(groups, i), "example"));
    add_address(addresses, json_object_get(json_object_get(answer, "unreachable"), "example"));
}

static int compare_groups(const void *a, const void *b)
{
    return PM_COMPARE(((const PmOriginGroup *)b)->bytes, ((const PmOriginGroup *)a)->bytes);
}

static void group(const PmGraph *graph, const GArray *addresses, const GPtrArray *stacks,
                  GArray *groups)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    for (guint i = 0, index; i < addresses->len; i++) {
        guint64 address = g_array_index(addresses, guint64, i);
        guint object = pm_graph_find(graph, address);
        if (!stacks->pdata[i] || object == PM_NO_OBJECT)
            continue;
        if (pm_index_assign(indexes, stacks->pdata[i], &index))
            g_array_append_val(groups, ((PmOriginGroup){stacks->pdata[i], .example = address}));
        g_array_index(groups, PmOriginGroup, index).count++;
        g_array_index(groups, PmOriginGroup, index).bytes += pm_graph_object(graph, object)->size;
    }
    g_array_sort(groups, compare_groups);
}

static json_t *groups_to_json(const GArray *groups)
{
    json_t *all = json_array();
    for (guint i = 0; i < groups->len; i++) {
        const PmOriginGroup *one = &g_array_index(groups, PmOriginGroup, i);
        json_array_append_new(all, json_pack("{sI sI so sb so}", "count", (json_int_t)one->count,
                                             "bytes", (json_int_t)one->bytes, "address",
                                             json_sprintf("0x%lx", one->example), "complete",
                                             one->stack->complete, "frames",
                                             pm_frames_to_json(one->stack)));
    }
    return all;
}

PmBlockOrigins *pm_block_origins_find(PmSpace *space, const PmGraph *graph, json_t *answer,
                                      gint64 began)
{
    if (graph->source->is_managed || !pm_block_queries_is_traced(space))
        return NULL;
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(guint64));
    list_blocks(graph, answer, addresses);
    g_autoptr(PmBlockOrigins) origins = g_new(PmBlockOrigins, 1);
    *origins = (PmBlockOrigins){pm_pool_create(), g_array_new(FALSE, FALSE, sizeof(PmOriginGroup))};
    g_autoptr(GPtrArray) stacks = pm_block_queries_ask(space, addresses, began, origins->pool);
    if (stacks)
        group(graph, addresses, stacks, origins->groups);
    if (origins->groups->len == 0)
        return NULL;
    json_object_set_new(answer, "allocations", groups_to_json(origins->groups));
    return g_steal_pointer(&origins);
}

void pm_block_origins_destroy(PmBlockOrigins *origins)
{
    g_array_unref(origins->groups);
    pm_pool_destroy(origins->pool);
    g_free(origins);
}
