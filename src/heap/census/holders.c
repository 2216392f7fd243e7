#include "heap/census/holders.h"

#include "base/progress.h"
#include "heap/census/inspect.h"
#include "heap/census/reachability.h"
#include "heap/census/reference_chains.h"

#include <string.h>

enum { LISTED_GROUPS = 1000, LISTED_STEPS = 100, LISTED_REPEATS = 10 };

typedef struct {
    const PmGraph *graph;
    guint type;
    PmPaths *paths;
    guint8 *is_wanted; /* for each object: it has the type, or is on the path to one that has */
    PmLink **links;    /* for each of those, where its chain ends */
    PmChains *chains;
    GStringChunk *names;
    json_t *roots;            /* by the numbers that the chains have for them */
    GHashTable *root_numbers; /* one more than those, by name */
    guint holder;             /* whose references are being followed */
    struct {
        guint64 slot;
        guint type, number;
    } unnamed; /* the last global that had no symbol */
} Search;

static void search_deinit(Search *search)
{
    pm_paths_destroy(search->paths);
    g_free(search->is_wanted);
    g_free((void *)search->links);
    pm_chains_destroy(search->chains);
    g_string_chunk_free(search->names);
    json_decref(search->roots);
    g_hash_table_unref(search->root_numbers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_deinit)

/* "entries[12].value" becomes "entries[].value". */
static void drop_indexes(char *name)
{
    char *to = name;
    for (const char *from = name; *from; from++) {
        *to++ = *from;
        gsize digits = *from == '[' ? strspn(from + 1, "0123456789, ") : 0;
        from += from[digits + 1] == ']' ? digits : 0;
    }
    *to = '\0';
}

/* "global table+0x18 in app" becomes "global table in app". */
static void drop_offset(char *name)
{
    char *start = strstr(name, "+0x");
    const char *rest = start ? start + 3 + strspn(start + 3, "0123456789abcdef") : NULL;
    if (rest)
        memmove(start, rest, strlen(rest) + 1);
}

/* Without symbols, neighbours that point to one type are taken for one array or container. */
static guint number_unnamed(Search *search, json_t *named, const PmRoot *root, guint type)
{
    enum { NEAR = 64 };
    if (type != search->unnamed.type || root->slot - search->unnamed.slot > NEAR) {
        search->unnamed.number = (guint)json_array_size(search->roots);
        json_array_append(search->roots, named);
    } else {
        json_t *first = json_array_get(search->roots, search->unnamed.number);
        if (json_is_string(json_object_get(first, "address")))
            json_object_set_new(
                first, "name", json_sprintf("%s, and those after it", pm_json_text(first, "name")));
        json_object_set_new(first, "address", json_null());
    }
    search->unnamed.slot = root->slot;
    search->unnamed.type = type;
    return search->unnamed.number;
}

/* The words of one variable share a number, as do the slots of one frame and handles of a kind. */
static guint number_root(Search *search, const PmRoot *root, guint type)
{
    g_autoptr(json_t) named = pm_inspect_root(search->graph, *root);
    g_autofree char *name = g_strdup(pm_json_text(named, "name"));
    if (g_str_has_prefix(name, "global at "))
        return number_unnamed(search, named, root, type);
    drop_offset(name);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(search->root_numbers, name));
    if (number != 0) {
        json_object_update_new(json_array_get(search->roots, number - 1),
                               json_pack("{ss sn}", "name", name, "address"));
        return number - 1;
    }
    json_array_append(search->roots, named);
    number = (guint)json_array_size(search->roots);
    g_hash_table_insert(search->root_numbers, g_steal_pointer(&name), GUINT_TO_POINTER(number));
    return number - 1;
}

static void extend(Search *search, PmLink *parent, const char *field, guint target, gint64 offset)
{
    const PmObject *object = pm_graph_object(search->graph, target);
    PmLink *link = pm_chains_extend(search->chains, parent, field, object->type, offset);
    search->links[target] = link;
    if (object->type == search->type)
        pm_held_add(&link->held, (PmHeld){1, (gint64)object->size, target});
}

static void follow_root(Search *search, const PmRoot *root, guint target)
{
    guint number = number_root(search, root, pm_graph_object(search->graph, target)->type);
    extend(search, pm_chains_extend(search->chains, NULL, NULL, number, -1), NULL, target, -1);
}

static void follow_reference(guint target, guint64 offset, void *data)
{
    Search *search = data;
    if (!search->is_wanted[target] || search->links[target] ||
        pm_paths_parent(search->paths, target) != search->holder)
        return;
    g_autofree char *field = pm_inspect_field(search->graph, search->holder, offset);
    if (field)
        drop_indexes(field);
    extend(search, search->links[search->holder],
           field ? g_string_chunk_insert_const(search->names, field) : NULL, target,
           (gint64)offset);
}

static void follow_paths(Search *search)
{
    enum { IS_INSTANCE = 1, IS_HOLDER = 2 };
    guint count;
    const guint *order = pm_paths_order(search->paths, &count);
    for (guint i = count; i-- > 0;) {
        guint object = order[i], parent = pm_paths_parent(search->paths, object);
        if (pm_graph_object(search->graph, object)->type == search->type)
            search->is_wanted[object] |= IS_INSTANCE;
        if (search->is_wanted[object] && parent != PM_NO_OBJECT)
            search->is_wanted[parent] = IS_HOLDER;
    }
    for (guint i = 0; i < count; i++) {
        if (i % (1 << 16) == 0)
            pm_progress_step("Grouping paths", i, count);
        guint object = search->holder = order[i];
        if (search->is_wanted[object] && !search->links[object])
            follow_root(search, pm_paths_root(search->paths, object), object);
        if (search->is_wanted[object] & IS_HOLDER)
            search->graph->source->references(search->graph, object, follow_reference, search);
    }
}

static json_t *link_to_json(const PmGraph *graph, const PmLink *link)
{
    return json_pack("{ss ss? so?}", "type", graph->types->pdata[link->type], "field", link->field,
                     "offset", link->offset >= 0 ? json_integer(link->offset) : NULL);
}

static json_t *path_to_json(const PmGraph *graph, const PmLink *end)
{
    json_t *path = json_array();
    for (const PmLink *link = end; link->parent && json_array_size(path) < LISTED_STEPS;
         link = link->parent) {
        json_t *repeats = json_array(), *step = link_to_json(graph, link);
        for (const PmLink *repeat = link->first_repeat;
             repeat && json_array_size(repeats) < LISTED_REPEATS; repeat = repeat->next_repeat)
            json_array_append_new(repeats, link_to_json(graph, repeat));
        json_object_update_new(step,
                               json_pack("{si si so}", "depth", link->depth - 1, "repeat_count",
                                         link->repeat_count, "repeats", repeats));
        json_array_insert_new(path, 0, step);
    }
    return path;
}

static json_t *held_to_json(const PmGraph *graph, PmHeld held)
{
    return json_pack("{sI sI so?}", "count", (json_int_t)held.count, "bytes",
                     (json_int_t)held.bytes, "example",
                     held.count > 0 ? pm_inspect_object(graph, held.example) : NULL);
}

static json_t *groups_to_json(const Search *search, const GPtrArray *ends)
{
    json_t *groups = json_array();
    for (guint i = 0; i < MIN(ends->len, LISTED_GROUPS); i++) {
        const PmLink *end = ends->pdata[i];
        json_t *group = held_to_json(search->graph, end->held);
        json_object_set(group, "root", json_array_get(search->roots, end->root->type));
        json_object_set_new(group, "path", path_to_json(search->graph, end));
        json_array_append_new(groups, group);
    }
    return groups;
}

json_t *pm_holders_of(const PmGraph *graph, guint type)
{
    guint count = graph->objects->len;
    g_auto(Search) search = {graph,
                             type,
                             pm_paths_find(graph),
                             g_malloc0(count + 1),
                             g_new0(PmLink *, count + 1),
                             pm_chains_create(),
                             g_string_chunk_new(4096),
                             json_array(),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             .unnamed.type = G_MAXUINT};
    follow_paths(&search);
    PmHeld all = {0}, unreachable = {0}, possible = {0};
    g_autofree guint8 *reach = NULL;
    for (guint i = 0; i < count; i++) {
        if (pm_graph_object(graph, i)->type != type)
            continue;
        PmHeld one = {1, (gint64)pm_graph_object(graph, i)->size, i};
        pm_held_add(&all, one);
        if (search.links[i])
            continue;
        reach = reach ?: pm_reach_judge(graph);
        pm_held_add(pm_reach_is_doubt(reach[i]) ? &possible : &unreachable, one);
    }
    g_autoptr(GPtrArray) ends = pm_chains_fold(search.chains);
    return json_pack("{ss sI sI si so so so}", "type", graph->types->pdata[type], "count",
                     (json_int_t)all.count, "bytes", (json_int_t)all.bytes, "group_count",
                     ends->len, "groups", groups_to_json(&search, ends), "unreachable",
                     held_to_json(graph, unreachable), "possible", held_to_json(graph, possible));
}
