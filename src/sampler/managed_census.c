#include "sampler/managed_census.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/replicate.h"
#include "heap/managed.h"
#include "unwind/walk.h"

#define DAC_TIME_LIMIT (120 * PM_SECOND)

enum { NEAR_WORDS = 32 };

typedef struct {
    PmManagedHeap heap;
    PmSubject *subject;
    PmReplica *copy; /* NULL for a core file */
    PmRange libc_code;
    PmPool *pool;
    guint dac_failures;
} Census;

/* NULL unless it is managed code with a name. */
static const char *method_at(const Census *census, PmSite site)
{
    PmSpace *space = census->subject->space;
    const PmModule *module = pm_space_module(space, site.address);
    if (!module || module->binary)
        return NULL;
    g_autoptr(GArray) sites = g_array_append_val(g_array_new(FALSE, FALSE, sizeof site), site);
    const PmStack *stack = pm_frames_name(space, census->pool, NULL, sites, FALSE);
    return stack->depth > 0 && strstr(stack->frames[0]->function, "::") ? stack->frames[0]->function
                                                                        : NULL;
}

/* The innermost managed method whose frame reaches past `slot`, which may be a register's number.
 */
static const char *method_near(const Census *census, const PmReplicaThread *thread, guint64 slot)
{
    PmSpace *space = census->subject->space;
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(space, census->heap.graph.memory, &thread->registers, &walk);
    const PmSite *sites = (const PmSite *)walk.sites->data;
    const char *method = NULL;
    for (guint i = 0; i < walk.sites->len && !(method && sites[i].sp > slot); i++) {
        const char *name = method_at(census, sites[i]);
        method = name ? name : method;
    }
    /* The runtime's helpers in assembly cannot all be unwound. Their caller's address is near. */
    guint64 words[NEAR_WORDS] = {0};
    pm_memory_read(census->heap.graph.memory, thread->registers.value[pm_arch.sp], words,
                   sizeof words);
    for (guint i = 0; !method && i < NEAR_WORDS; i++)
        method = method_at(census, (PmSite){words[i] - 1});
    return method ? method : "the runtime";
}

static char *name_root(const PmGraph *graph, PmRoot *root)
{
    const Census *census = (const Census *)graph;
    if (root->kind != PM_ROOT_OTHER)
        return pm_managed_root_name(&census->heap, root);
    root->kind = root->slot < PM_MAX_REGISTERS ? PM_ROOT_REGISTER : PM_ROOT_STACK;
    const PmReplicaThread *thread = (const PmReplicaThread *)census->heap.replica->threads->data;
    while (thread->tid != root->tid)
        thread++;
    GString *name = g_string_new(NULL);
    g_string_printf(name, "probably the stack of %s or a caller",
                    method_near(census, thread, root->slot));
    pm_managed_append_thread(name, thread);
    return g_string_free(name, FALSE);
}

static void deinit(PmGraph *graph)
{
    Census *census = (Census *)graph;
    PmManagedHeap *heap = &census->heap;
    g_clear_pointer(&heap->dac, pm_dac_stop);
    g_clear_pointer(&heap->roots, g_array_unref);
    g_clear_pointer(&census->copy, pm_replica_destroy);
    pm_managed_layout_deinit(&heap->layout);
    g_hash_table_unref(heap->types);
    g_hash_table_unref(heap->dependents);
    g_string_chunk_free(heap->names);
    pm_pool_destroy(census->pool);
}

/* The runtime clears a large object with memset, and until that ends nothing can be walked past it.
 */
static gboolean is_in_libc(const PmRegisters *registers, const void *data)
{
    const Census *census = data;
    return registers->pc >= census->libc_code.start && registers->pc < census->libc_code.end;
}

static gboolean check_moment(const void *data, GError **error)
{
    const Census *census = data;
    return !pm_managed_gc_is_moving(&census->heap.gc, &census->subject->process->memory) ||
           pm_managed_fail_collecting(error);
}

static gboolean start_dac(Census *census, GError **error)
{
    const PmSubject *subject = census->subject;
    g_clear_pointer(&census->heap.dac, pm_dac_stop);
    census->heap.dac = pm_dac_start(subject->process, pm_space_maps(subject->space),
                                    &subject->process->memory, DAC_TIME_LIMIT, error);
    return census->heap.dac != NULL;
}

static gboolean read_heap(PmManagedHeap *heap, const PmReplica *replica, const PmMemory *memory,
                          GError **error)
{
    heap->replica = replica;
    heap->graph.memory = memory;
    heap->graph.pause = replica->pause;
    if (!pm_managed_layout_read(&heap->gc, heap->graph.memory, &heap->layout, error))
        return FALSE;
    pm_dac_forget(heap->dac, heap->graph.memory);
    g_autoptr(json_t) question = json_pack("{ss}", "ask", "threads");
    g_autoptr(json_t) threads = pm_dac_ask(heap->dac, question, error);
    return threads && pm_managed_walk(heap, threads, error) &&
           pm_managed_roots_find(heap, threads, error);
}

/* What a torn heap has in place of a type can crash the library, so that earns one more try. */
static gboolean read_copy(const PmReplica *replica, void *data, GError **error)
{
    Census *census = data;
    g_autoptr(GError) problem = NULL;
    if (read_heap(&census->heap, replica, &replica->memory, &problem))
        return TRUE;
    if (!pm_dac_is_alive(census->heap.dac) && census->dac_failures++ == 0 &&
        start_dac(census, NULL))
        problem->code = PM_ERROR_UNAVAILABLE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

static gboolean read_core(Census *census, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (read_heap(&census->heap, census->subject->core, &census->subject->process->memory,
                  &problem))
        return TRUE;
    return pm_fail(error, PM_ERROR_FAILED, "%s%s", problem->message,
                   pm_error_is(problem, PM_ERROR_UNAVAILABLE)
                       ? ".\nFix: take another core, with 'pmprof-heap core'."
                       : "");
}

static gboolean read_live(Census *census, gint64 max_pause, GError **error)
{
    const PmModule *libc = pm_space_libc(census->subject->space);
    if (libc)
        census->libc_code = (PmRange){libc->mapping.start, libc->mapping.end};
    PmReplicateRequest request = {
        census->subject->process, max_pause, is_in_libc, census, read_copy, census, check_moment,
        .spares_sleepers = TRUE};
    return (census->copy = pm_replicate(&request, error)) != NULL;
}

PmGraph *pm_managed_census_take(PmSubject *subject, gint64 max_pause, GError **error)
{
    static const PmGraphSource source = {
        pm_managed_references, pm_managed_roots_visit,    name_root,          deinit,
        .is_managed = TRUE,    pm_managed_name_reference, pm_managed_describe};
    Census *census = g_new0(Census, 1);
    PmManagedHeap *heap = &census->heap;
    pm_graph_init(&heap->graph, &source);
    g_autoptr(PmGraph) graph = &heap->graph;
    heap->types = g_hash_table_new_full(NULL, NULL, NULL, pm_managed_type_destroy);
    heap->dependents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    heap->names = g_string_chunk_new(4096);
    census->subject = subject;
    census->pool = pm_pool_create();
    /* Before the copy, so that a runtime that cannot be read is never stopped. */
    if (!start_dac(census, error) || !pm_managed_gc_find(subject->space, &heap->gc, error) ||
        !(subject->core ? read_core(census, error) : read_live(census, max_pause, error)))
        return NULL;
    return g_steal_pointer(&graph);
}
