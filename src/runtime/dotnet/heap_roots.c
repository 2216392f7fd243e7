/* What keeps managed objects alive: statics, stacks, handles and the finalizer queue. */
#include "base/error.h"
#include "runtime/dotnet/heap.h"

#include <stdlib.h>

enum { WORD = sizeof(guint64), HANDLE_PINNED = 3, HANDLE_DEPENDENT = 6 };

static guint64 word_at(const PmDotnetHeap *heap, guint64 address)
{
    guint64 word;
    return pm_memory_read(heap->graph.memory, address, &word, WORD) ? word : 0;
}

/* `value` may point into the object. */
static void add(PmDotnetHeap *heap, PmRoot place, guint64 value, const char *what, const char *name)
{
    PmDotnetRoot root = {place, pm_graph_find(&heap->graph, value), what};
    if (root.target == PM_NO_OBJECT)
        return;
    root.name = g_string_chunk_insert_const(heap->names, name);
    g_array_append_val(heap->roots, root);
}

/* Takes `question`. */
static json_t *ask(const PmDotnetHeap *heap, json_t *question, GError **error)
{
    json_t *answer = pm_dotnet_dac_ask(heap->dac, question, error);
    json_decref(question);
    return answer;
}

static gboolean add_statics(PmDotnetHeap *heap, GHashTable *tids, GError **error)
{
    json_t *types = json_array();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, heap->types);
    for (void *type; g_hash_table_iter_next(&iterator, &type, NULL);)
        json_array_append_new(types, json_integer((json_int_t)GPOINTER_TO_SIZE(type)));
    g_autoptr(json_t) answer =
        ask(heap, json_pack("{ss so}", "ask", "statics", "types", types), error);
    const json_t *list = json_object_get(answer, "statics");
    for (gsize i = 0; i < json_array_size(list); i++) {
        json_int_t slot, thread;
        const char *name;
        if (!pm_json_unpack(json_array_get(list, i), "a static", error, "[IIs]", &slot, &thread,
                            &name))
            return FALSE;
        int tid = GPOINTER_TO_INT(g_hash_table_lookup(tids, GSIZE_TO_POINTER(thread)));
        add(heap, (PmRoot){thread ? PM_ROOT_THREAD_LOCAL : PM_ROOT_GLOBAL, tid, (guint64)slot},
            word_at(heap, (guint64)slot), thread ? "thread static " : "static ", name);
    }
    return answer != NULL;
}

static void add_dependent(PmDotnetHeap *heap, guint64 key, guint64 value)
{
    guint from = pm_dotnet_object_at(&heap->graph, key);
    guint to = pm_dotnet_object_at(&heap->graph, value);
    if (from == PM_NO_OBJECT || to == PM_NO_OBJECT)
        return;
    GArray *list = g_hash_table_lookup(heap->dependents, GUINT_TO_POINTER(from));
    if (!list)
        g_hash_table_insert(heap->dependents, GUINT_TO_POINTER(from),
                            list = g_array_new(FALSE, FALSE, sizeof to));
    g_array_append_val(list, to);
}

static gboolean add_handles(PmDotnetHeap *heap, GError **error)
{
    g_autoptr(json_t) answer = ask(heap, json_pack("{ss}", "ask", "handles"), error);
    const json_t *list = json_object_get(answer, "handles");
    for (gsize i = 0; i < json_array_size(list); i++) {
        json_int_t slot, dependent;
        int kind, is_strong;
        if (!pm_json_unpack(json_array_get(list, i), "a handle", error, "[iIbI]", &kind, &slot,
                            &is_strong, &dependent))
            return FALSE;
        guint64 value = word_at(heap, (guint64)slot);
        if (kind == HANDLE_DEPENDENT)
            add_dependent(heap, value, (guint64)dependent);
        else if (is_strong)
            add(heap, (PmRoot){PM_ROOT_HANDLE, 0, (guint64)slot}, value,
                kind == HANDLE_PINNED ? "pinned handle" : "strong handle", "");
    }
    return answer != NULL;
}

static void add_words(PmDotnetHeap *heap, PmRange range, PmRoot root, const char *what)
{
    PmRange part;
    for (const guint8 *bytes;
         (bytes = pm_memory_snapshot_next_used(heap->snapshot, &range, &part));)
        for (root.slot = part.start; root.slot + WORD <= part.end; root.slot += WORD)
            add(heap, root, pm_word_at(bytes + (root.slot - part.start)), what, "");
}

/* A thread as the runtime knows it. */
typedef struct {
    const PmFrozenThread *thread;
    int own_tid;
    PmRange stack;
    gboolean is_running;
} Listed;

/* From glibc 2.42 on, several threads' stacks can be one mapping. */
static void guess_stack(PmDotnetHeap *heap, const PmFrozenThread *thread, guint64 stack_end)
{
    const PmRegisters *registers = &thread->registers;
    for (guint i = 0; i < PM_MAX_REGISTERS; i++)
        if (registers->known >> i & 1)
            add(heap, (PmRoot){PM_ROOT_OTHER, thread->tid, i}, registers->value[i], "", "");
    guint64 sp = registers->value[pm_arch.sp] / WORD * WORD;
    const PmArea *stack = pm_ranges_find(heap->snapshot->areas, sp);
    if (stack)
        add_words(heap,
                  (PmRange){MAX(sp - pm_arch.red_zone, stack->range.start),
                            MIN(stack->range.end, stack_end)},
                  (PmRoot){PM_ROOT_OTHER, thread->tid}, "");
}

static json_t *stack_question(const PmFrozenThread *thread, int own_tid)
{
    json_t *registers = json_array();
    for (int i = 0; i < pm_arch.register_count - (pm_arch.link < 0); i++)
        json_array_append_new(registers, json_integer((json_int_t)thread->registers.value[i]));
    json_array_append_new(registers, json_integer((json_int_t)thread->registers.pc));
    g_autofree char *tid = g_strdup_printf("%d", own_tid);
    return json_pack("{ss si s{so}}", "ask", "stack", "tid", own_tid, "threads", tid, registers);
}

/* A thread that runs managed code is seldom at one of the points for which there is a list. */
static gboolean add_stack(PmDotnetHeap *heap, const Listed *listed, GError **error)
{
    const PmFrozenThread *thread = listed->thread;
    g_autoptr(json_t) answer = ask(heap, stack_question(thread, listed->own_tid), error);
    const json_t *list = json_object_get(answer, "references");
    for (gsize i = 0; i < json_array_size(list); i++) {
        json_int_t slot, value;
        const char *method;
        if (!pm_json_unpack(json_array_get(list, i), "a stack", error, "[IIs]", &slot, &value,
                            &method))
            return FALSE;
        add(heap, (PmRoot){PM_ROOT_STACK, thread->tid, (guint64)slot}, (guint64)value, "stack of ",
            method);
    }
    if (listed->is_running || json_array_size(list) == 0 ||
        !json_is_true(json_object_get(answer, "is_whole")))
        guess_stack(heap, thread, listed->stack.end);
    return answer != NULL;
}

/*
 * From .NET 9 on, an array that no handle holds has all of a thread's statics. The thread points
 * at a record that has the array and points back.
 */
static void add_thread_statics(PmDotnetHeap *heap, guint64 thread, int tid)
{
    enum { THREAD_BYTES = 2048, ARRAY = 8, OWNER = 24 };
    for (guint64 at = thread; at - thread < THREAD_BYTES; at += WORD) {
        guint64 record = word_at(heap, at);
        if (record != 0 && word_at(heap, record + OWNER) == thread) {
            guint64 array = word_at(heap, record + ARRAY);
            if (pm_dotnet_object_at(&heap->graph, array) != PM_NO_OBJECT)
                add(heap, (PmRoot){PM_ROOT_THREAD_LOCAL, tid, record + ARRAY}, array,
                    "thread statics", "");
        }
    }
}

/* By its stack, since the runtime in a container knows it by another ID. */
static const PmFrozenThread *find_thread(const PmDotnetHeap *heap, PmRange stack)
{
    for (guint i = 0; i < heap->snapshot->threads->len; i++) {
        const PmFrozenThread *thread = &g_array_index(heap->snapshot->threads, PmFrozenThread, i);
        guint64 sp = thread->registers.value[pm_arch.sp];
        if (sp >= stack.start && sp < stack.end)
            return thread;
    }
    return NULL;
}

/* `tids` gets the ID of each, by its address. */
static gboolean add_threads(PmDotnetHeap *heap, const json_t *list, GHashTable *tids,
                            GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (gsize i = 0; i < json_array_size(list); i++) {
        json_int_t address, low, high;
        Listed listed;
        if (!pm_json_unpack(json_array_get(list, i), "a thread", error, "{sI si s[II] sb}",
                            "address", &address, "tid", &listed.own_tid, "stack", &low, &high,
                            "is_cooperative", &listed.is_running))
            return FALSE;
        listed.stack = (PmRange){(guint64)low, (guint64)high};
        const PmFrozenThread *thread = listed.thread =
            listed.own_tid ? find_thread(heap, listed.stack) : NULL;
        if (!thread || !g_hash_table_add(seen, (void *)thread))
            continue;
        g_hash_table_insert(tids, GSIZE_TO_POINTER(address), GINT_TO_POINTER(thread->tid));
        if (!add_stack(heap, &listed, error))
            return FALSE;
        add_thread_statics(heap, (guint64)address, thread->tid);
    }
    return TRUE;
}

/* Callers come before what they call: a method that owns a list says more than its Add. */
static int compare_places(const void *a, const void *b)
{
    const PmRoot *x = a, *y = b;
    if (x->kind != y->kind)
        return x->kind < y->kind ? -1 : 1;
    return (x->slot < y->slot) - (x->slot > y->slot);
}

gboolean pm_dotnet_roots_find(PmDotnetHeap *heap, const json_t *threads, GError **error)
{
    g_clear_pointer(&heap->roots, g_array_unref);
    heap->roots = g_array_new(FALSE, FALSE, sizeof(PmDotnetRoot));
    g_hash_table_remove_all(heap->dependents);
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    if (!add_threads(heap, json_object_get(threads, "threads"), tids, error) ||
        !add_statics(heap, tids, error) || !add_handles(heap, error))
        return FALSE;
    for (guint i = 0; i < heap->layout.finalizing->len; i++)
        add_words(heap, g_array_index(heap->layout.finalizing, PmRange, i),
                  (PmRoot){PM_ROOT_FINALIZER}, "finalizer queue");
    g_array_sort(heap->roots, compare_places);
    return TRUE;
}

void pm_dotnet_roots_visit(const PmGraph *graph, PmRootVisitor visit, void *data)
{
    PmDotnetHeap *heap = (PmDotnetHeap *)graph;
    /* Only now, since it can take as long as the walk, and a count of types needs no roots. */
    if (!heap->are_roots_ranked)
        pm_dotnet_roots_rank(heap);
    heap->are_roots_ranked = TRUE;
    const GArray *roots = heap->roots;
    for (guint i = 0; i < roots->len; i++)
        visit(g_array_index(roots, PmDotnetRoot, i).target,
              &g_array_index(roots, PmDotnetRoot, i).root, data);
}

char *pm_dotnet_root_name(const PmDotnetHeap *heap, const PmRoot *root)
{
    const PmDotnetRoot *found =
        bsearch(root, heap->roots->data, heap->roots->len, sizeof(PmDotnetRoot), compare_places);
    return g_strconcat(found->what, found->name, NULL);
}
