#include "heap/census/inspect.h"

#include "base/progress.h"
#include "heap/census/object_text.h"
#include "heap/census/reachability.h"

enum { PREVIEW_BYTES = 256, SHOWN_BYTES = 65536, SHOWN_TEXTS = 100, LISTED_ROOTS = 20 };

static json_t *address_to_json(guint64 address)
{
    return json_sprintf("0x%lx", address);
}

static json_t *texts_of(const PmGraph *graph, guint object, gsize bytes, guint most)
{
    return graph->source->describe ? json_array() : pm_object_texts(graph, object, bytes, most);
}

static json_t *describe(const PmGraph *graph, guint object, gboolean is_whole)
{
    g_autoptr(json_t) texts = texts_of(graph, object, PREVIEW_BYTES, 1);
    json_t *result = json_pack("{so ss sI sO?}", "address",
                               address_to_json(pm_graph_object(graph, object)->address), "type",
                               pm_graph_type_of(graph, object), "size",
                               (json_int_t)pm_graph_object(graph, object)->size, "text",
                               json_object_get(json_array_get(texts, 0), "text"));
    if (graph->source->describe)
        json_object_update_new(result, graph->source->describe(graph, object, is_whole));
    return result;
}

json_t *pm_inspect_object(const PmGraph *graph, guint object)
{
    return describe(graph, object, FALSE);
}

char *pm_inspect_field(const PmGraph *graph, guint object, guint64 offset)
{
    g_autofree char *name =
        graph->source->name_reference ? graph->source->name_reference(graph, object, offset) : NULL;
    return name ? g_utf8_make_valid(name, -1) : NULL;
}

/* Adds where in `holder`, which may be PM_NO_OBJECT, a reference is. */
static void add_place(json_t *row, const PmGraph *graph, guint holder, guint64 offset)
{
    gboolean is_held = holder != PM_NO_OBJECT;
    g_autofree char *field = is_held ? pm_inspect_field(graph, holder, offset) : NULL;
    json_object_update_new(row, json_pack("{so? ss?}", "offset",
                                          is_held ? json_integer((json_int_t)offset) : NULL,
                                          "field", field));
}

json_t *pm_inspect_root(const PmGraph *graph, PmRoot root)
{
    static const char *const kinds[] = {"global", "thread_local", "stack",  "register",
                                        "handle", "finalizer",    "kernel", "other"};
    g_autofree char *raw = graph->source->name_root(graph, &root);
    g_autofree char *name = g_utf8_make_valid(raw, -1);
    return json_pack("{ss ss so? so?}", "kind", kinds[root.kind], "name", name, "address",
                     root.kind != PM_ROOT_REGISTER && root.kind != PM_ROOT_KERNEL && root.slot != 0
                         ? address_to_json(root.slot)
                         : NULL,
                     "tid", root.tid != 0 ? json_integer(root.tid) : NULL);
}

typedef struct {
    const PmGraph *graph;
    guint from, to; /* `to` may be PM_NO_OBJECT, for any */
    json_t *list;
    json_int_t count;
} Listing;

static void list_reference(guint target, guint64 offset, void *data)
{
    Listing *listing = data;
    if ((listing->to != PM_NO_OBJECT && target != listing->to) ||
        listing->count++ >= PM_MAX_LISTED_REFERENCES)
        return;
    json_t *row =
        pm_inspect_object(listing->graph, listing->to == PM_NO_OBJECT ? target : listing->from);
    add_place(row, listing->graph, listing->from, offset);
    json_array_append_new(listing->list, row);
}

static void list_root(guint target, const PmRoot *root, void *data)
{
    Listing *listing = data;
    if (target == listing->to && listing->count++ < LISTED_ROOTS)
        json_array_append_new(listing->list, pm_inspect_root(listing->graph, *root));
}

json_t *pm_inspect_show(const PmGraph *graph, guint object)
{
    Listing out = {graph, object, PM_NO_OBJECT, json_array()};
    Listing in = {graph, 0, object, json_array()}, roots = {graph, 0, object, json_array()};
    graph->source->references(graph, object, list_reference, &out);
    graph->source->roots(graph, list_root, &roots);
    for (; in.from < graph->objects->len; in.from++) {
        if (in.from % (1 << 16) == 0)
            pm_progress_step("Looking for references", in.from, graph->objects->len);
        graph->source->references(graph, in.from, list_reference, &in);
    }
    json_t *result = describe(graph, object, TRUE);
    json_object_update_new(result, json_pack("{so sI so sI so sI so}", "texts",
                                             texts_of(graph, object, SHOWN_BYTES, SHOWN_TEXTS),
                                             "reference_count", out.count, "references", out.list,
                                             "referrer_count", in.count, "referrers", in.list,
                                             "root_count", roots.count, "roots", roots.list));
    return result;
}

typedef struct {
    guint target;
    gint64 offset;
} Link;

static void find_link(guint target, guint64 offset, void *data)
{
    Link *link = data;
    if (target == link->target && link->offset < 0)
        link->offset = (gint64)offset;
}

/* A long path, as through a list, keeps its two ends. */
static json_t *path_to_json(const PmGraph *graph, const GArray *path)
{
    const guint *objects = (const guint *)path->data, end = PM_MAX_LISTED_REFERENCES / 2;
    json_t *steps = json_array();
    for (guint i = 0; i < path->len; i++) {
        i = i == end ? MAX(i, path->len - end) : i;
        Link link = {objects[i], -1};
        if (i > 0)
            graph->source->references(graph, objects[i - 1], find_link, &link);
        json_t *step = pm_inspect_object(graph, objects[i]);
        json_object_set_new(step, "depth", json_integer(i));
        add_place(step, graph, i > 0 ? objects[i - 1] : PM_NO_OBJECT, (guint64)link.offset);
        json_array_append_new(steps, step);
    }
    return steps;
}

json_t *pm_inspect_why(const PmGraph *graph, guint object)
{
    g_autoptr(PmPaths) paths = pm_paths_find(graph);
    PmRoot root;
    g_autoptr(GArray) path = pm_paths_to(paths, object, &root);
    json_t *result = pm_inspect_object(graph, object);
    json_object_update_new(result, json_pack("{sb so? so}", "reachable", path != NULL, "root",
                                             path ? pm_inspect_root(graph, root) : NULL, "path",
                                             path ? path_to_json(graph, path) : json_array()));
    g_autofree guint8 *reach = !path && graph->source->doubt ? pm_reach_judge(graph) : NULL;
    json_object_set_new(result, "doubt",
                        reach && pm_reach_is_doubt(reach[object]) ? pm_doubt_to_json(reach[object])
                                                                  : json_null());
    return result;
}
