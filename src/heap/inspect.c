#include "heap/inspect.h"

#include "base/progress.h"
#include "heap/object_text.h"
#include "heap/reach.h"

enum { PREVIEW_BYTES = 256, SHOWN_BYTES = 65536, SHOWN_TEXTS = 100, LISTED_ROOTS = 20 };

static json_t *address_to_json(guint64 address)
{
    return json_sprintf("0x%lx", address);
}

json_t *pm_inspect_object(const PmGraph *graph, guint object)
{
    g_autoptr(json_t) texts = pm_object_texts(graph, object, PREVIEW_BYTES, 1);
    return json_pack("{so ss sI sO?}", "address",
                     address_to_json(pm_graph_object(graph, object)->address), "type",
                     pm_graph_type_of(graph, object), "size",
                     (json_int_t)pm_graph_object(graph, object)->size, "text",
                     json_object_get(json_array_get(texts, 0), "text"));
}

static json_t *root_to_json(const PmGraph *graph, PmRoot root)
{
    static const char *const kinds[] = {"global", "thread_local", "stack", "register",
                                        "handle", "finalizer",    "other"};
    g_autofree char *raw = graph->source->name_root(graph, &root);
    g_autofree char *name = g_utf8_make_valid(raw, -1);
    return json_pack("{ss ss so? so?}", "kind", kinds[root.kind], "name", name, "address",
                     root.kind != PM_ROOT_REGISTER ? address_to_json(root.slot) : NULL, "tid",
                     root.tid != 0 ? json_integer(root.tid) : NULL);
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
    json_object_set_new(row, "offset", json_integer((json_int_t)offset));
    json_array_append_new(listing->list, row);
}

static void list_root(guint target, const PmRoot *root, void *data)
{
    Listing *listing = data;
    if (target == listing->to && listing->count++ < LISTED_ROOTS)
        json_array_append_new(listing->list, root_to_json(listing->graph, *root));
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
    json_t *result = pm_inspect_object(graph, object);
    json_object_update_new(result,
                           json_pack("{so sI so sI so sI so}", "texts",
                                     pm_object_texts(graph, object, SHOWN_BYTES, SHOWN_TEXTS),
                                     "reference_count", out.count, "references", out.list,
                                     "referrer_count", in.count, "referrers", in.list, "root_count",
                                     roots.count, "roots", roots.list));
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
        json_object_set_new(step, "offset", i > 0 ? json_integer(link.offset) : json_null());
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
                                             path ? root_to_json(graph, root) : NULL, "path",
                                             path ? path_to_json(graph, path) : json_array()));
    return result;
}
