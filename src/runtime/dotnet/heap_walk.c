/*
 * Objects lie one after another in a segment, but for the room that each thread has been given to
 * allocate from. A walk must end exactly at the segment's end, and every reference must lead to the
 * start of an object. A heap that a collection has half rearranged fails those checks.
 */
#include "base/error.h"
#include "base/progress.h"
#include "runtime/dotnet/heap.h"

enum { WORD = sizeof(guint64), PROGRESS_STEP = 1 << 16 };

typedef struct {
    PmDotnetHeap *heap;
    GArray *contexts; /* PmRange, sorted */
    guint64 last_word;
    const PmDotnetType *last_type;
} Walk;

static gboolean fail_torn(guint64 address, GError **error)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   "the managed heap was being changed at 0x%lx, or is damaged there", address);
}

static GArray *read_contexts(const json_t *threads)
{
    GArray *contexts = g_array_new(FALSE, FALSE, sizeof(PmRange));
    const json_t *list = json_object_get(threads, "contexts");
    for (gsize i = 0; i < json_array_size(list); i++) {
        json_int_t start, limit;
        if (json_unpack(json_array_get(list, i), "[II]", &start, &limit) != 0 || start <= 0 ||
            limit < start)
            continue;
        /* Room for a free object is kept beyond the limit. */
        PmRange context = {(guint64)start, (guint64)limit + PM_DOTNET_MIN_SIZE};
        g_array_append_val(contexts, context);
    }
    pm_ranges_sort(contexts);
    return contexts;
}

/* Returns how far on the next object is, or 0. `room` bytes are left. */
static guint64 take_object(Walk *walk, guint64 address, const guint8 *bytes, guint64 room,
                           GError **error)
{
    guint64 word = pm_word_at(bytes);
    /* An object that is being made is all zeros, up to the header of the next. */
    if (word == 0)
        return room >= 2 * WORD && (guint32)pm_word_at(bytes + WORD) == 0 ? 2 * WORD : WORD;
    if (room < PM_DOTNET_MIN_SIZE)
        return fail_torn(address, error);
    if (word != walk->last_word &&
        !(walk->last_type = pm_dotnet_type_learn(walk->heap, word, error)))
        return 0;
    walk->last_word = word;
    const PmDotnetType *type = walk->last_type;
    guint64 length = (guint32)pm_word_at(bytes + PM_DOTNET_LENGTH_OFFSET);
    guint64 size = MAX(type->base_size + length * type->element_size, PM_DOTNET_MIN_SIZE);
    if (size > room)
        return fail_torn(address, error);
    /* Its last word is the next one's header, which may be past the memory that there is. */
    if (!type->is_free && !pm_memory_snapshot_at(walk->heap->snapshot, address, size - WORD))
        return fail_torn(address, error);
    if (!type->is_free && !pm_graph_add(&walk->heap->graph, address, size, type->number, error))
        return 0;
    return (size + WORD - 1) / WORD * WORD;
}

static gboolean walk_segment(Walk *walk, PmRange range, GError **error)
{
    const PmRange *context = pm_ranges_at_or_after(walk->contexts, range.start);
    for (guint64 at = range.start, step; at < range.end; at += step) {
        if (context && at >= context->start) {
            if (at > context->start)
                return fail_torn(at, error);
            step = context->end - at;
            context = pm_ranges_at_or_after(walk->contexts, context->end);
            continue;
        }
        guint64 room = (context ? MIN(context->start, range.end) : range.end) - at;
        const guint8 *bytes =
            pm_memory_snapshot_at(walk->heap->snapshot, at, room > WORD ? 2 * WORD : WORD);
        /* The last word before a page that is not there can only be part of an unmade object. */
        if (!bytes && (bytes = pm_memory_snapshot_at(walk->heap->snapshot, at, WORD)))
            room = WORD;
        if (!bytes)
            return pm_fail(error, PM_ERROR_UNAVAILABLE,
                           "the memory of the managed heap at 0x%lx is missing", at);
        if ((step = take_object(walk, at, bytes, room, error)) == 0)
            return FALSE;
    }
    return TRUE;
}

guint pm_dotnet_object_at(const PmGraph *graph, guint64 address)
{
    guint object = pm_graph_find(graph, address);
    return object != PM_NO_OBJECT && pm_graph_object(graph, object)->address == address
               ? object
               : PM_NO_OBJECT;
}

typedef struct {
    const PmGraph *graph;
    PmReferenceVisitor visit; /* may be NULL */
    void *data;
    gboolean dangles;
} Follower;

static void follow(guint64 value, guint64 offset, void *data)
{
    Follower *follower = data;
    guint target = pm_dotnet_object_at(follower->graph, value);
    if (target == PM_NO_OBJECT)
        follower->dangles = TRUE;
    else if (follower->visit)
        follower->visit(target, offset, follower->data);
}

static gboolean check_references(const PmDotnetHeap *heap, GError **error)
{
    const PmGraph *graph = &heap->graph;
    Follower follower = {graph};
    for (guint i = 0; i < graph->objects->len; i++) {
        if (i % PROGRESS_STEP == 0)
            pm_progress_step("Checking references", i, graph->objects->len);
        pm_dotnet_visit_slots(heap, i, follow, &follower);
        if (follower.dangles)
            return fail_torn(pm_graph_object(graph, i)->address, error);
    }
    return TRUE;
}

gboolean pm_dotnet_walk(PmDotnetHeap *heap, const json_t *threads, GError **error)
{
    g_autoptr(GArray) contexts = read_contexts(threads);
    const GArray *segments = heap->layout.segments;
    Walk walk = {heap, contexts};
    g_hash_table_remove_all(heap->types);
    g_array_set_size(heap->graph.objects, 0);
    for (guint i = 0; i < segments->len; i++) {
        pm_progress_step("Listing objects", i, segments->len);
        if (!walk_segment(&walk, g_array_index(segments, PmSegment, i).range, error))
            return FALSE;
    }
    pm_graph_index(&heap->graph);
    return heap->layout.is_sweeping || check_references(heap, error);
}

void pm_dotnet_references(const PmGraph *graph, guint object, PmReferenceVisitor visit, void *data)
{
    const PmDotnetHeap *heap = (const PmDotnetHeap *)graph;
    Follower follower = {graph, visit, data};
    pm_dotnet_visit_slots(heap, object, follow, &follower);
    PmDotnetType *type;
    pm_dotnet_bytes(heap, object, &type);
    if (type->keeper != 0)
        follow(type->keeper, 0, &follower);
    const GArray *dependents = g_hash_table_lookup(heap->dependents, GUINT_TO_POINTER(object));
    for (guint i = 0; dependents && i < dependents->len; i++)
        visit(g_array_index(dependents, guint, i), 0, data);
}
