#include "heap/census/type_totals.h"

#include "base/error.h"
#include "base/text.h"
#include "heap/census/coverage.h"
#include "heap/census/inspect.h"
#include "heap/census/reachability.h"

#include <string.h>

enum { EXAMPLES = 3 };

typedef struct {
    const char *name;
    json_int_t count, bytes;
    json_int_t direct_count, direct_bytes;
    guint examples[EXAMPLES];
} Row;

static int compare_rows(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return a->bytes != b->bytes ? PM_COMPARE(b->bytes, a->bytes) : g_strcmp0(a->name, b->name);
}

static void add_to(Row *row, guint object, json_int_t size, gboolean is_direct)
{
    /* One that is lost directly makes the better example. */
    json_int_t place = is_direct ? row->direct_count : row->count;
    if (place < EXAMPLES)
        row->examples[place] = object;
    row->count++;
    row->bytes += size;
    row->direct_count += is_direct;
    row->direct_bytes += is_direct ? size : 0;
}

typedef enum { ALL_OBJECTS, LOST_OBJECTS, DOUBTFUL_OBJECTS } Selection;

static json_t *row_to_json(const PmGraph *graph, const Row *row, Selection selection)
{
    json_t *result =
        json_pack("{ss* sI sI}", "name", row->name, "count", row->count, "bytes", row->bytes);
    if (selection == LOST_OBJECTS) {
        json_object_set_new(result, "direct_count", json_integer(row->direct_count));
        json_object_set_new(result, "direct_bytes", json_integer(row->direct_bytes));
    }
    if (selection == ALL_OBJECTS || !row->name)
        return result;
    json_t *examples = json_array();
    for (int i = 0; i < MIN(row->direct_count > 0 ? row->direct_count : row->count, EXAMPLES); i++)
        json_array_append_new(examples, pm_inspect_object(graph, row->examples[i]));
    json_object_set_new(result, "examples", examples);
    return result;
}

/* `reach` is NULL for ALL_OBJECTS. */
static json_t *totals(const PmGraph *graph, const guint8 *reach, Selection selection,
                      const char *key)
{
    g_autofree Row *rows = g_new0(Row, graph->types->len + 1);
    Row all = {0};
    for (guint i = 0; i < graph->objects->len; i++) {
        const PmObject *object = pm_graph_object(graph, i);
        if (reach && (reach[i] == PM_REACHED ||
                      pm_reach_is_doubt(reach[i]) != (selection == DOUBTFUL_OBJECTS)))
            continue;
        add_to(&rows[object->type], i, (json_int_t)object->size, reach && reach[i] == PM_LOST);
        add_to(&all, i, (json_int_t)object->size, reach && reach[i] == PM_LOST);
    }
    for (guint type = 0; type < graph->types->len; type++)
        rows[type].name = graph->types->pdata[type];
    qsort(rows, graph->types->len, sizeof *rows, compare_rows);
    json_t *list = json_array(), *result = row_to_json(graph, &all, selection);
    for (const Row *row = rows; row->count > 0; row++)
        json_array_append_new(list, row_to_json(graph, row, selection));
    json_object_set_new(result, key, list);
    return result;
}

json_t *pm_type_totals_types(const PmGraph *graph)
{
    json_t *result = totals(graph, NULL, ALL_OBJECTS, "types");
    if (graph->snapshot) {
        PmCoverage coverage = pm_coverage_measure(graph);
        json_object_set_new(result, "process_bytes", json_integer((json_int_t)coverage.all));
        json_object_set_new(result, "uncovered_bytes",
                            json_integer((json_int_t)coverage.uncovered));
    }
    return result;
}

static json_t *list_doubts(const PmGraph *graph, const guint8 *reach)
{
    Row rows[PM_REACH_COUNT] = {0};
    for (guint i = 0; i < graph->objects->len; i++)
        add_to(&rows[reach[i]], i, (json_int_t)pm_graph_object(graph, i)->size, FALSE);
    json_t *list = json_array();
    for (PmReach doubt = PM_REACHED + 1; doubt < PM_REACH_COUNT; doubt++) {
        if (rows[doubt].count == 0)
            continue;
        json_t *row = pm_doubt_to_json(doubt);
        json_object_update_new(row, row_to_json(graph, &rows[doubt], ALL_OBJECTS));
        json_array_append_new(list, row);
    }
    return list;
}

json_t *pm_type_totals_leaks(const PmGraph *graph)
{
    g_autofree guint8 *reach = pm_reach_judge(graph);
    json_t *result = totals(graph, reach, LOST_OBJECTS, "leaks");
    g_autoptr(json_t) possible = totals(graph, reach, DOUBTFUL_OBJECTS, "types");
    json_object_update_new(
        result, json_pack("{sO sO sO so}", "possible_count", json_object_get(possible, "count"),
                          "possible_bytes", json_object_get(possible, "bytes"), "possible_leaks",
                          json_object_get(possible, "types"), "doubts", list_doubts(graph, reach)));
    return result;
}

typedef enum { NO_MATCH, AS_PART, AFTER_NAMESPACE, IN_OTHER_CASE, EXACTLY } Match;

static Match match_of(const char *type, const char *name)
{
    const char *part = strcasestr(type, name);
    if (!part)
        return NO_MATCH;
    gsize before = strlen(type) - strlen(name);
    if (before == 0)
        return g_str_equal(type, name) ? EXACTLY : IN_OTHER_CASE;
    return strchr(".:+", type[before - 1]) && g_ascii_strcasecmp(type + before, name) == 0
               ? AFTER_NAMESPACE
               : AS_PART;
}

gboolean pm_type_totals_find_type(const PmGraph *graph, const char *name, guint *type,
                                  GError **error)
{
    enum { MOST_LISTED = 20 };
    g_autofree guint8 *has_objects = g_malloc0(graph->types->len + 1);
    for (guint i = 0; i < graph->objects->len; i++)
        has_objects[pm_graph_object(graph, i)->type] = TRUE;
    g_autoptr(GString) list = g_string_new(NULL);
    guint count = 0;
    Match best = AS_PART;
    for (guint i = 0; i < graph->types->len; i++) {
        Match match = has_objects[i] ? match_of(graph->types->pdata[i], name) : NO_MATCH;
        if (match < best)
            continue;
        if (match > best) {
            g_string_truncate(list, 0);
            count = 0;
        }
        best = match;
        *type = i;
        if (count++ < MOST_LISTED)
            g_string_append_printf(list, "\n  %s", (const char *)graph->types->pdata[i]);
    }
    if (count == 0)
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "nothing has the type '%s'; 'pmprof-heap types' lists them%s", name,
                       graph->source->is_managed ? ", and --native selects malloc's blocks" : "");
    return count == 1 ||
           pm_fail(error, PM_ERROR_FAILED, "%u types match '%s':%s", count, name, list->str);
}

static int compare_sizes(const void *a, const void *b, void *graph)
{
    return PM_COMPARE((guint64)pm_graph_object(graph, *(const guint *)b)->size,
                      (guint64)pm_graph_object(graph, *(const guint *)a)->size);
}

GArray *pm_type_totals_instances(const PmGraph *graph, guint type)
{
    GArray *objects = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < graph->objects->len; i++)
        if (pm_graph_object(graph, i)->type == type)
            g_array_append_val(objects, i);
    g_array_sort_with_data(objects, compare_sizes, (void *)graph);
    return objects;
}
