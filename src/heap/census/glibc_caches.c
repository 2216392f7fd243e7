/*
 * A thread's cache is itself a block: counts, then the heads of lists, one for each size. It is
 * known by its size and by those lists, so no thread-local has to be found.
 */
#include "heap/census/glibc_caches.h"

#include "base/error.h"
#include "heap/allocator/list_cycle.h"

enum { WORD = 8, HEADER = PM_GLIBC_CHUNK_HEADER, SMALLEST = 24, STEP = 16, SMALL_BINS = 64 };
enum { FREED = 1 }; /* as a type */

typedef struct {
    guint64 first;
    guint64 into; /* what leads from a link to its block */
    guint64 size; /* of each block; 0 for any */
    guint most;
} List;

static gboolean follow(const PmGlibcWalk *walk, const List *list, gboolean is_masked, GArray *found)
{
    PmCycle cycle = {0};
    guint before = found->len;
    for (guint64 link = list->first; link != 0;) {
        guint64 address = link + list->into;
        guint number = pm_graph_find(walk->graph, address);
        const PmObject *object =
            number != PM_NO_OBJECT ? pm_graph_object(walk->graph, number) : NULL;
        if (!object || object->address != address || (list->size && object->size != list->size) ||
            found->len - before == list->most || pm_cycle_closes(&cycle, link)) {
            g_array_set_size(found, before);
            return FALSE;
        }
        g_array_append_val(found, number);
        link = pm_glibc_unmask(pm_glibc_word(walk, address), address, is_masked);
    }
    return TRUE;
}

typedef struct {
    guint block_size, bins, count_bytes;
    gboolean is_masked;
    gboolean counts_room; /* the counts say how many more would fit */
} Shape;

static const Shape masked_shapes[] = {
    {648, 64, 2, TRUE} /* 2.32 */, {760, 76, 2, TRUE, TRUE} /* 2.42 */, {0}};
static const Shape plain_shapes[] = {{584, 64, 1} /* 2.26 */, {648, 64, 2} /* 2.30 */, {0}};

/* Where counts prove nothing, the second word does: it is the same key in every cached block. */
static gboolean share_key(const PmGlibcWalk *walk, const GArray *found)
{
    guint64 key = 0;
    for (guint i = 0; i < found->len; i++) {
        guint64 own = pm_glibc_word(
            walk, pm_graph_object(walk->graph, g_array_index(found, guint, i))->address + WORD);
        if (own == 0 || (i > 0 && own != key))
            return FALSE;
        key = own;
    }
    return TRUE;
}

static gboolean add_thread_cache(const PmGlibcWalk *walk, const Shape *shape, guint64 address,
                                 GArray *found)
{
    const guint8 *counts = pm_memory_snapshot_at(walk->snapshot, address, shape->block_size);
    guint mismatches = 0;
    for (guint bin = 0; counts && bin < shape->bins; bin++) {
        guint16 count = 0;
        memcpy(&count, counts + bin * shape->count_bytes, shape->count_bytes);
        guint before = found->len;
        List list = {pm_word_at(counts + shape->bins * shape->count_bytes + bin * WORD), 0,
                     bin < SMALL_BINS ? SMALLEST + bin * STEP : 0,
                     shape->counts_room ? G_MAXUINT16 : count + 1U};
        if (!follow(walk, &list, shape->is_masked, found))
            return FALSE;
        mismatches += (guint)abs((int)(found->len - before) - count);
    }
    /* Its thread may have been stopped between a list and its count. */
    return shape->counts_room ? share_key(walk, found) : mismatches <= 1 && mismatches < found->len;
}

static void mark_freed(const PmGlibcWalk *walk, const GArray *found)
{
    for (guint i = 0; i < found->len; i++)
        pm_graph_object(walk->graph, g_array_index(found, guint, i))->type = FREED;
}

/* Returns whether any cache has a block. */
static gboolean mark_thread_caches(const PmGlibcWalk *walk, const Shape *shapes, GArray *found)
{
    gboolean has_any = FALSE;
    for (guint i = 0; i < walk->graph->objects->len; i++) {
        const PmObject *object = pm_graph_object(walk->graph, i);
        for (const Shape *shape = shapes; shape->bins > 0; shape++) {
            /* malloc hands out a little more rather than leave a tiny remainder. */
            if ((object->size != shape->block_size && object->size != shape->block_size + STEP) ||
                !add_thread_cache(walk, shape, object->address, g_array_set_size(found, 0)))
                continue;
            mark_freed(walk, found);
            has_any |= found->len > 0;
        }
    }
    return has_any;
}

static gboolean mark_fastbins(const PmGlibcWalk *walk, GArray *found, GError **error)
{
    for (guint i = 0; walk->layout.fastbins != 0 && i < walk->arenas->len; i++) {
        guint64 heads = g_array_index(walk->arenas, guint64, i) + walk->layout.fastbins;
        for (guint bin = 0; bin < PM_GLIBC_FASTBINS; bin++) {
            List list = {pm_glibc_word(walk, heads + bin * WORD), HEADER, SMALLEST + bin * STEP,
                         walk->graph->objects->len};
            g_array_set_size(found, 0);
            if (!follow(walk, &list, TRUE, found) && !follow(walk, &list, FALSE, found))
                return pm_fail(error, PM_ERROR_UNAVAILABLE,
                               "the list of freed blocks from 0x%lx is damaged",
                               list.first + HEADER);
            mark_freed(walk, found);
        }
    }
    return TRUE;
}

gboolean pm_glibc_drop_cached(const PmGlibcWalk *walk, GError **error)
{
    PmGraph *graph = walk->graph;
    pm_graph_index(graph);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(guint));
    if (!mark_fastbins(walk, found, error))
        return FALSE;
    /* A program's own data can pass for a plain list, but hardly for a masked one. */
    if (!mark_thread_caches(walk, masked_shapes, found))
        mark_thread_caches(walk, plain_shapes, found);
    guint kept = 0;
    for (guint i = 0; i < graph->objects->len; i++)
        if (pm_graph_object(graph, i)->type != FREED)
            *pm_graph_object(graph, kept++) = *pm_graph_object(graph, i);
    g_array_set_size(graph->objects, kept);
    pm_graph_index(graph);
    return TRUE;
}
