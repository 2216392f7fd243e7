#include "diff/type_growth.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

/* NULL stands for nothing. */
static json_t *less(const json_t *sum, const json_t *other)
{
    return json_pack("{sI sI}", "count",
                     pm_json_integer(sum, "count") - pm_json_integer(other, "count"), "bytes",
                     pm_json_integer(sum, "bytes") - pm_json_integer(other, "bytes"));
}

typedef struct {
    const char *name;
    const json_t *a, *b;
    json_int_t bytes, count; /* the changes */
} Pair;

static json_t *row_of(const Pair *pair)
{
    static const char *const by_sign[] = {"shrank", "same", "grew"};
    const char *status = by_sign[1 + PM_COMPARE(pair->bytes ?: pair->count, 0)];
    if (!pair->a || !pair->b)
        status = pair->b ? "new" : "gone";
    return json_pack("{ss ss so so so}", "name", pair->name, "status", status, "a",
                     less(pair->a, NULL), "b", less(pair->b, NULL), "delta",
                     less(pair->b, pair->a));
}

/* What grew, then what shrank, each by its bytes; then the rest. */
static int compare_pairs(const void *left, const void *right)
{
    const Pair *a = left, *b = right;
    if ((a->bytes > 0) != (b->bytes > 0))
        return a->bytes > 0 ? -1 : 1;
    if (a->bytes != b->bytes)
        return PM_COMPARE(ABS(b->bytes), ABS(a->bytes));
    return ABS(a->count) != ABS(b->count) ? PM_COMPARE(ABS(b->count), ABS(a->count))
                                          : strcmp(a->name, b->name);
}

static json_t *rows_of(json_t *before, json_t *after)
{
    g_autoptr(json_t) all = json_copy(before);
    json_object_update_missing(all, after);
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *a = json_object_get(before, name), *b = json_object_get(after, name);
        Pair pair = {name, a, b, pm_json_integer(b, "bytes") - pm_json_integer(a, "bytes"),
                     pm_json_integer(b, "count") - pm_json_integer(a, "count")};
        g_array_append_val(pairs, pair);
    }
    g_array_sort(pairs, compare_pairs);
    json_t *rows = json_array();
    for (guint i = 0; i < pairs->len; i++)
        json_array_append_new(rows, row_of(&g_array_index(pairs, Pair, i)));
    return rows;
}

static json_t *side_to_json(const char *source, json_t *side)
{
    g_autofree char *valid = g_utf8_make_valid(source, -1);
    json_t *result = json_pack("{ss sO sO}", "source", valid, "pid", json_object_get(side, "pid"),
                               "program", json_object_get(side, "program"));
    json_object_update_new(result, less(side, NULL));
    return result;
}

json_t *pm_type_growth(char *const sources[PM_SIDES], json_t *const sides[PM_SIDES], GError **error)
{
    json_t *a = sides[PM_SIDE_A], *b = sides[PM_SIDE_B], *heap = json_object_get(a, "heap");
    if (!json_equal(heap, json_object_get(b, "heap"))) {
        pm_fail(error, PM_ERROR_INVALID,
                "%s counts a %.20s heap and %s a %.20s heap, which have no types in common.\n"
                "Fix: save both with --native, or both without.",
                sources[PM_SIDE_A], json_string_value(heap), sources[PM_SIDE_B],
                pm_json_text(b, "heap"));
        return NULL;
    }
    return json_pack("{si ss sO so so so so}", "version", 1, "type", "types", "heap", heap, "a",
                     side_to_json(sources[PM_SIDE_A], a), "b", side_to_json(sources[PM_SIDE_B], b),
                     "delta", less(b, a), "types",
                     rows_of(json_object_get(a, "types"), json_object_get(b, "types")));
}
