/* A type's size and references, from its method table and the GCDesc that lies before that. */
#include "base/error.h"
#include "runtime/dotnet/heap.h"

#define HAS_ELEMENTS (1U << 31)
#define MARK_BITS G_GUINT64_CONSTANT(7)

enum { WORD = sizeof(guint64), MAX_RUNS = 1 << 16 };

void pm_dotnet_type_destroy(void *type)
{
    g_array_unref(((PmDotnetType *)type)->runs);
    json_decref(((PmDotnetType *)type)->fields);
    g_free(type);
}

/* Downwards from `at`: an offset, and a size less the object's, for each run. */
static gboolean read_plain_runs(const PmMemory *memory, guint64 at, gint64 count,
                                PmDotnetType *type)
{
    for (guint64 pair[2]; count > 0; count--) {
        if (!pm_memory_read(memory, at -= sizeof pair, pair, sizeof pair))
            return FALSE;
        PmReferenceRun run = {(guint32)pair[1], (guint32)((pair[0] + type->base_size) / WORD)};
        g_array_append_val(type->runs, run);
    }
    return TRUE;
}

/* Downwards from `at`: the first offset, and then a count and a gap for each run. */
static gboolean read_repeated_runs(const PmMemory *memory, guint64 at, gint64 count,
                                   PmDotnetType *type)
{
    guint64 offset;
    type->repeats = TRUE;
    if (type->element_size == 0 || !pm_memory_read(memory, at -= WORD, &offset, WORD))
        return FALSE;
    for (guint32 pair[2]; count > 0; count--) {
        if (!pm_memory_read(memory, at -= WORD, pair, WORD) || pair[0] == 0)
            return FALSE;
        PmReferenceRun run = {(guint32)offset, pair[0]};
        g_array_append_val(type->runs, run);
        offset += (guint64)pair[0] * WORD + pair[1];
    }
    return TRUE;
}

/* Runs that overlapped could make the work for an object far more than its size. */
static gboolean are_runs_sound(const PmDotnetType *type)
{
    guint64 words = 0;
    for (guint i = 0; i < type->runs->len; i++) {
        guint32 count = g_array_index(type->runs, PmReferenceRun, i).count;
        if (count == 0 && type->runs->len > 1)
            return FALSE;
        words += count;
    }
    return words * WORD <= (type->repeats ? type->element_size : type->base_size);
}

static gboolean read_shape(const PmMemory *memory, guint64 address, gboolean has_references,
                           PmDotnetType *type)
{
    guint32 head[2];
    gint64 count = 0;
    if (!pm_memory_read(memory, address, head, sizeof head) ||
        (has_references && !pm_memory_read(memory, address - WORD, &count, WORD)) ||
        count < -MAX_RUNS || count > MAX_RUNS)
        return FALSE;
    type->element_size = head[0] & HAS_ELEMENTS ? head[0] & G_MAXUINT16 : 0;
    type->base_size = head[1];
    return (count < 0 ? read_repeated_runs(memory, address - WORD, -count, type)
                      : read_plain_runs(memory, address - WORD, count, type)) &&
           are_runs_sound(type);
}

PmDotnetType *pm_dotnet_type_learn(PmDotnetHeap *heap, guint64 word, GError **error)
{
    guint64 address = word & ~MARK_BITS;
    PmDotnetType *type = g_hash_table_lookup(heap->types, GSIZE_TO_POINTER(address));
    if (type)
        return type;
    g_autoptr(json_t) question = json_pack("{ss sI}", "ask", "type", "type", (json_int_t)address);
    g_autoptr(json_t) answer = pm_dotnet_dac_ask(heap->dac, question, error);
    const char *name;
    int is_free, has_references;
    json_int_t keeper;
    if (!answer ||
        !pm_json_unpack(answer, "a managed type", error, "{ss sb sb sI}", "name", &name, "is_free",
                        &is_free, "has_references", &has_references, "keeper", &keeper))
        return NULL;
    type = g_new(PmDotnetType, 1);
    *type = (PmDotnetType){is_free ? 0 : pm_graph_type(&heap->graph, name), is_free,
                           .runs = g_array_new(FALSE, FALSE, sizeof(PmReferenceRun))};
    g_hash_table_insert(heap->types, GSIZE_TO_POINTER(address), type);
    if (keeper != 0)
        pm_memory_read(heap->graph.memory, (guint64)keeper, &type->keeper, WORD);
    if (read_shape(heap->graph.memory, address, has_references, type))
        return type;
    pm_fail(error, PM_ERROR_UNAVAILABLE, "the managed type at 0x%lx is damaged", address);
    return NULL;
}

const guint8 *pm_dotnet_bytes(const PmDotnetHeap *heap, guint object, PmDotnetType **type)
{
    const guint8 *bytes =
        pm_memory_snapshot_at(heap->snapshot, pm_graph_object(&heap->graph, object)->address, WORD);
    *type = g_hash_table_lookup(heap->types, GSIZE_TO_POINTER(pm_word_at(bytes) & ~MARK_BITS));
    return bytes;
}

void pm_dotnet_visit_slots(const PmDotnetHeap *heap, guint object, PmDotnetSlotVisitor visit,
                           void *data)
{
    PmDotnetType *type;
    const guint8 *bytes = pm_dotnet_bytes(heap, object, &type);
    const PmReferenceRun *runs = (const PmReferenceRun *)type->runs->data;
    /* The size counts a header, which is before the object. */
    guint64 end = pm_graph_object(&heap->graph, object)->size - WORD;
    for (guint64 shift = 0; shift < end; shift += type->repeats ? type->element_size : end) {
        for (guint i = 0; i < type->runs->len; i++) {
            guint64 at = shift + runs[i].offset;
            guint64 stop = runs[i].count ? MIN(end, at + (guint64)runs[i].count * WORD) : end;
            for (; at + WORD <= stop; at += WORD)
                if (pm_word_at(bytes + at) != 0)
                    visit(pm_word_at(bytes + at), at, data);
        }
    }
}
