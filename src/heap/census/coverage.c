#include "heap/census/coverage.h"

static guint64 used_in(const PmMemorySnapshot *snapshot, PmRange range)
{
    guint64 bytes = 0;
    for (PmRange part; pm_memory_snapshot_next_used(snapshot, &range, &part);)
        bytes += part.end - part.start;
    return bytes;
}

/* Shared memory can be mapped several times, as ZGC's heap is. The fullest view counts. */
static guint64 count_once(GHashTable *views, const PmMapping *mapping, guint64 bytes)
{
    char *key = g_strdup_printf("%lu %lu %lu", mapping->device, mapping->inode, mapping->offset);
    guint64 before = GPOINTER_TO_SIZE(g_hash_table_lookup(views, key));
    g_hash_table_insert(views, key, GSIZE_TO_POINTER(MAX(before, bytes)));
    return MAX(before, bytes) - before;
}

static guint64 count_all(const PmMemorySnapshot *snapshot)
{
    g_autoptr(GHashTable) views = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint64 all = 0;
    for (guint i = 0; i < snapshot->maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(snapshot->maps->mappings, PmMapping, i);
        if (!mapping->writable || !pm_mapping_may_hold_pointers(snapshot->maps, mapping))
            continue;
        guint64 bytes = used_in(snapshot, (PmRange){mapping->start, mapping->end}) +
                        GPOINTER_TO_SIZE(g_hash_table_lookup(snapshot->uncopied,
                                                             GSIZE_TO_POINTER(mapping->start)));
        all += mapping->shared ? count_once(views, mapping, bytes) : bytes;
    }
    return all;
}

PmCoverage pm_coverage_measure(const PmGraph *graph)
{
    const GArray *used = graph->snapshot->used;
    const PmRange *ranges = (const PmRange *)used->data;
    guint64 all = count_all(graph->snapshot), covered = 0;
    for (guint i = 0, first = 0; i < graph->objects->len; i++) {
        const PmObject *object = pm_graph_object(graph, i);
        guint64 end = object->address + object->size;
        while (first < used->len && ranges[first].end <= object->address)
            first++;
        for (guint at = first; at < used->len && ranges[at].start < end; at++)
            covered += MIN(ranges[at].end, end) - MAX(ranges[at].start, object->address);
    }
    return (PmCoverage){all, all - MIN(covered, all)};
}
