/* The object graph of a .NET process's managed heap, live or from a core. */
#include "base/clock.h"
#include "base/error.h"
#include "corefile/heap_target.h"
#include "heap/census/roots.h"
#include "memory/take_snapshot.h"
#include "runtime/dotnet/heap.h"
#include "unwind/walk.h"

#define DAC_TIME_LIMIT (120 * PM_SECOND)

enum { NEAR_WORDS = 32 };

typedef struct {
    PmDotnetHeap heap;
    PmHeapTarget *target;
    PmMemorySnapshot *copy; /* NULL for a core file */
    guint dac_failures;
} Census;

/* As the runtime's library spells it for a root that is certain. NULL unless it is managed code. */
static char *method_at(const Census *census, guint64 address)
{
    const PmModule *module = pm_space_module(census->target->space, address);
    if (!module || module->binary)
        return NULL;
    g_autoptr(json_t) question =
        json_pack("{ss sI}", "ask", "code", "address", (json_int_t)address);
    g_autoptr(json_t) answer = pm_dotnet_dac_ask(census->heap.dac, question, NULL);
    return g_strdup(json_string_value(json_object_get(answer, "method")));
}

/* The managed method whose frame is nearest to `slot`, which may be a register's number. */
static char *method_near(const Census *census, const PmFrozenThread *thread, guint64 slot)
{
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(census->target->space, census->heap.graph.memory, &thread->registers, &walk);
    const PmSite *sites = (const PmSite *)walk.sites->data;
    guint inner = 0;
    while (inner < walk.sites->len && sites[inner].sp <= slot)
        inner++;
    char *method = NULL;
    /* First the frame that has the slot and its callees, and then its callers. */
    for (guint i = 0; !method && i < walk.sites->len; i++)
        method = method_at(census, sites[i < inner ? inner - 1 - i : i].address);
    /* The runtime's helpers in assembly cannot all be unwound. Their caller's address is near. */
    guint64 words[NEAR_WORDS] = {0};
    pm_memory_read(census->heap.graph.memory, thread->registers.value[pm_arch.sp], words,
                   sizeof words);
    for (guint i = 0; !method && i < NEAR_WORDS; i++)
        method = method_at(census, words[i] - 1);
    return method ? method : g_strdup("the runtime");
}

static char *name_root(const PmGraph *graph, PmRoot *root)
{
    const Census *census = (const Census *)graph;
    const PmFrozenThread *thread = pm_roots_thread(census->heap.snapshot, root);
    if (root->kind != PM_ROOT_OTHER)
        return pm_roots_name_in_thread(pm_dotnet_root_name(&census->heap, root), thread);
    root->kind = root->slot < PM_MAX_REGISTERS ? PM_ROOT_REGISTER : PM_ROOT_STACK;
    g_autofree char *method =
        thread ? method_near(census, thread, root->slot) : g_strdup("a thread");
    return pm_roots_name_in_thread(g_strdup_printf("probably the stack of %s or a caller", method),
                                   thread);
}

static void deinit(PmGraph *graph)
{
    Census *census = (Census *)graph;
    PmDotnetHeap *heap = &census->heap;
    g_clear_pointer(&heap->dac, pm_dotnet_dac_stop);
    g_clear_pointer(&heap->roots, g_array_unref);
    g_clear_pointer(&census->copy, pm_memory_snapshot_destroy);
    pm_dotnet_layout_deinit(&heap->layout);
    g_hash_table_unref(heap->types);
    g_hash_table_unref(heap->dependents);
    g_string_chunk_free(heap->names);
}

static gboolean start_dac(Census *census, GError **error)
{
    const PmHeapTarget *target = census->target;
    g_clear_pointer(&census->heap.dac, pm_dotnet_dac_stop);
    census->heap.dac = pm_dotnet_dac_start(target->process, pm_space_maps(target->space),
                                           &target->process->memory, DAC_TIME_LIMIT, error);
    return census->heap.dac != NULL;
}

static gboolean read_heap(PmDotnetHeap *heap, const PmMemorySnapshot *snapshot,
                          const PmMemory *memory, GError **error)
{
    heap->snapshot = snapshot;
    heap->graph.memory = memory;
    heap->graph.snapshot = snapshot;
    heap->graph.pause = snapshot->pause;
    if (!pm_dotnet_layout_read(&heap->gc, heap->graph.memory, &heap->layout, error))
        return FALSE;
    pm_dotnet_dac_forget(heap->dac, heap->graph.memory);
    g_autoptr(json_t) question = json_pack("{ss}", "ask", "threads");
    g_autoptr(json_t) threads = pm_dotnet_dac_ask(heap->dac, question, error);
    return threads && pm_dotnet_walk(heap, threads, error) &&
           pm_dotnet_roots_find(heap, threads, error);
}

/* What a torn heap has in place of a type can crash the library, so that earns one more try. */
static gboolean read_copy(const PmMemorySnapshot *snapshot, void *data, GError **error)
{
    Census *census = data;
    g_autoptr(GError) problem = NULL;
    if (read_heap(&census->heap, snapshot, &snapshot->memory, &problem))
        return TRUE;
    if (!pm_dotnet_dac_is_alive(census->heap.dac) && census->dac_failures++ == 0 &&
        start_dac(census, NULL))
        problem->code = PM_ERROR_UNAVAILABLE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

static gboolean read_core(Census *census, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (read_heap(&census->heap, census->target->core, &census->target->process->memory, &problem))
        return TRUE;
    return pm_fail(error, PM_ERROR_FAILED, "%s%s", problem->message,
                   pm_error_is(problem, PM_ERROR_UNAVAILABLE)
                       ? ".\nFix: take another core, with 'pmprof-heap core'."
                       : "");
}

static gboolean read_live(Census *census, gint64 max_pause, GError **error)
{
    PmMemorySnapshotRequest request = {census->target->process, max_pause,
                                       pm_dotnet_gc_timing(&census->heap.gc), read_copy, census};
    return (census->copy = pm_memory_snapshot_take(&request, error)) != NULL;
}

PmGraph *pm_dotnet_census_take(PmHeapTarget *target, gint64 max_pause, GError **error)
{
    static const PmGraphSource source = {
        pm_dotnet_references, pm_dotnet_roots_visit,    name_root,         deinit,
        .is_managed = TRUE,   pm_dotnet_name_reference, pm_dotnet_describe};
    Census *census = g_new0(Census, 1);
    PmDotnetHeap *heap = &census->heap;
    pm_graph_init(&heap->graph, &source);
    g_autoptr(PmGraph) graph = &heap->graph;
    heap->types = g_hash_table_new_full(NULL, NULL, NULL, pm_dotnet_type_destroy);
    heap->dependents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    heap->names = g_string_chunk_new(4096);
    census->target = target;
    /* Before the copy, so that a runtime that cannot be read is never stopped. */
    if (!start_dac(census, error) || !pm_dotnet_gc_find(target->space, &heap->gc, error) ||
        !(target->core ? read_core(census, error) : read_live(census, max_pause, error)))
        return NULL;
    return g_steal_pointer(&graph);
}
