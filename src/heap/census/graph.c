/*
 * Every word of a heap is looked up, so a binary search over all objects would be too slow. Objects
 * that lie close together make a span, and each bucket of a span names its first object.
 */
#include "heap/census/graph.h"

enum { BUCKET_BITS = 10, FAR = 1 << 16 };

typedef struct {
    PmRange range;
    guint first_bucket;
    guint bucket_bits; /* a large object has a span of its own, with one bucket */
} Span;

void pm_graph_init(PmGraph *graph, const PmGraphSource *source)
{
    *graph = (PmGraph){
        .source = source,
        .objects = g_array_new(FALSE, FALSE, sizeof(PmObject)),
        .types = g_ptr_array_new_with_free_func(g_free),
        .type_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .spans = g_array_new(FALSE, FALSE, sizeof(Span)),
        .buckets = g_array_new(FALSE, FALSE, sizeof(guint)),
    };
}

void pm_graph_destroy(PmGraph *graph)
{
    graph->source->deinit(graph);
    g_array_unref(graph->objects);
    g_hash_table_unref(graph->type_numbers);
    g_ptr_array_unref(graph->types);
    g_array_unref(graph->spans);
    g_array_unref(graph->buckets);
    g_free(graph);
}

guint pm_graph_type(PmGraph *graph, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    void *number;
    if (g_hash_table_lookup_extended(graph->type_numbers, valid, NULL, &number))
        return GPOINTER_TO_UINT(number);
    if (graph->types->len > PM_MAX_TYPES)
        return PM_MAX_TYPES;
    char *copy = g_strdup(graph->types->len < PM_MAX_TYPES ? valid : "[more types]");
    g_hash_table_insert(graph->type_numbers, copy, GUINT_TO_POINTER(graph->types->len));
    g_ptr_array_add(graph->types, copy);
    return graph->types->len - 1;
}

void pm_graph_index(PmGraph *graph)
{
    g_array_set_size(graph->spans, 0);
    g_array_set_size(graph->buckets, 0);
    Span *span = NULL;
    for (guint i = 0; i < graph->objects->len; i++) {
        const PmObject *object = pm_graph_object(graph, i);
        if (!span || span->bucket_bits != BUCKET_BITS || object->size > FAR ||
            object->address - span->range.end > FAR) {
            Span next = {
                {object->address}, graph->buckets->len, object->size > FAR ? 63 : BUCKET_BITS};
            g_array_append_val(graph->spans, next);
            span = &g_array_index(graph->spans, Span, graph->spans->len - 1);
        }
        span->range.end = object->address + object->size;
        guint64 last = (span->range.end - 1 - span->range.start) >> span->bucket_bits;
        while (graph->buckets->len <= span->first_bucket + last)
            g_array_append_val(graph->buckets, i);
    }
}

guint pm_graph_find(const PmGraph *graph, guint64 address)
{
    const Span *all = (const Span *)graph->spans->data;
    address &= pm_arch.data_address_mask;
    if (graph->spans->len == 0 || address < all->range.start ||
        address >= all[graph->spans->len - 1].range.end)
        return PM_NO_OBJECT;
    const Span *span = pm_ranges_find(graph->spans, address);
    if (!span)
        return PM_NO_OBJECT;
    guint found =
        g_array_index(graph->buckets, guint,
                      span->first_bucket + ((address - span->range.start) >> span->bucket_bits));
    const PmObject *object = pm_graph_object(graph, found);
    for (; object->address + object->size <= address; object++)
        found++;
    return object->address <= address ? found : PM_NO_OBJECT;
}
