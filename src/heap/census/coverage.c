#include "heap/census/coverage.h"

enum { PAGE = 4096 };

/* A core does not tell untouched pages from other zeros, and GDB writes them all out. */
static GArray *list_nonzero(const PmMemorySnapshot *snapshot)
{
    static const guint8 zeros[PAGE];
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(PmRange));
    PmRange rest = {0, G_MAXUINT64}, part;
    for (const guint8 *bytes; (bytes = pm_memory_snapshot_next_used(snapshot, &rest, &part));) {
        for (guint64 at = part.start, size; at < part.end; at += size) {
            size = MIN(PAGE, part.end - at);
            if (memcmp(bytes + (at - part.start), zeros, size) == 0)
                continue;
            PmRange *last =
                ranges->len > 0 ? &g_array_index(ranges, PmRange, ranges->len - 1) : NULL;
            if (last && last->end == at)
                last->end += size;
            else
                g_array_append_val(ranges, ((PmRange){at, at + size}));
        }
    }
    return ranges;
}

/* Ranges must be asked for in order. `*first` is 0 at first, and keeps the place in `used`. */
static guint64 used_in(const GArray *used, guint *first, PmRange range)
{
    const PmRange *all = (const PmRange *)used->data;
    while (*first < used->len && all[*first].end <= range.start)
        ++*first;
    guint64 bytes = 0;
    for (guint at = *first; at < used->len && all[at].start < range.end; at++)
        bytes += MIN(all[at].end, range.end) - MAX(all[at].start, range.start);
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

static guint64 count_all(const PmMemorySnapshot *snapshot, const GArray *used)
{
    g_autoptr(GHashTable) views = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint64 all = 0;
    for (guint i = 0, first = 0; i < snapshot->maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(snapshot->maps->mappings, PmMapping, i);
        if (!mapping->writable || !pm_mapping_may_hold_pointers(snapshot->maps, mapping))
            continue;
        guint64 bytes = used_in(used, &first, (PmRange){mapping->start, mapping->end}) +
                        GPOINTER_TO_SIZE(g_hash_table_lookup(snapshot->uncopied,
                                                             GSIZE_TO_POINTER(mapping->start)));
        all += mapping->shared ? count_once(views, mapping, bytes) : bytes;
    }
    return all;
}

PmCoverage pm_coverage_measure(const PmGraph *graph)
{
    const PmMemorySnapshot *snapshot = graph->snapshot;
    g_autoptr(GArray) used =
        snapshot->pause > 0 ? g_array_ref(snapshot->used) : list_nonzero(snapshot);
    guint64 all = count_all(snapshot, used), covered = 0;
    for (guint i = 0, first = 0; i < graph->objects->len; i++) {
        const PmObject *object = pm_graph_object(graph, i);
        covered +=
            used_in(used, &first, (PmRange){object->address, object->address + object->size});
    }
    return (PmCoverage){all, all - MIN(covered, all)};
}
