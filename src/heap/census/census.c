#include "heap/census/census.h"

#include "base/error.h"
#include "heap/allocator/allocator.h"
#include "heap/census/block_types.h"
#include "heap/census/doubts.h"
#include "heap/census/glibc_blocks.h"
#include "heap/census/root_names.h"
#include "heap/census/roots.h"
#include "memory/take_snapshot.h"
#include "runtime/runtime.h"
#include "symbols/symtab.h"

typedef struct {
    PmGraph graph;
    PmHeapTarget *target;
    PmMemorySnapshot *copy; /* NULL for a core file */
    PmGlibcWalk walk;
    PmRootSet roots;
    PmRange malloc_code;
    PmPool *pool;
} Census;

static void visit_references(const PmGraph *graph, guint number, PmReferenceVisitor visit,
                             void *data)
{
    const PmObject *object = pm_graph_object(graph, number);
    pm_roots_scan(graph, ((const Census *)graph)->walk.snapshot,
                  (PmRange){object->address, object->address + object->size}, visit, data);
}

static void visit_roots(const PmGraph *graph, PmRootVisitor visit, void *data)
{
    pm_roots_visit(&((const Census *)graph)->roots, FALSE, visit, data);
}

static void doubt(const PmGraph *graph, guint8 *reach)
{
    const Census *census = (const Census *)graph;
    pm_doubts_mark(&census->roots, census->target->space, reach);
}

static char *name_root(const PmGraph *graph, PmRoot *root)
{
    const Census *census = (const Census *)graph;
    if (root->kind == PM_ROOT_KERNEL)
        return pm_kernel_pointer_name(
            &g_array_index(census->roots.kernel.pointers, PmKernelPointer, root->slot));
    return pm_root_name(census->target->space, census->pool, census->walk.snapshot, root);
}

static void deinit(PmGraph *graph)
{
    Census *census = (Census *)graph;
    g_clear_pointer(&census->copy, pm_memory_snapshot_destroy);
    g_array_unref(census->walk.owned);
    g_array_unref(census->walk.arenas);
    g_clear_pointer(&census->roots.kernel.pointers, g_array_unref);
    pm_pool_destroy(census->pool);
}

/* malloc's inner functions have no symbols, but lie around it. */
static PmRange find_malloc_code(const PmModule *libc)
{
    enum { BEFORE = 20 << 10, AFTER = 8 << 10 };
    GElf_Sym symbol;
    if (!pm_symtab_lookup(pm_binary_file(libc->binary), "malloc", &symbol))
        return (PmRange){0};
    return (PmRange){libc->bias + symbol.st_value - BEFORE, libc->bias + symbol.st_value + AFTER};
}

/* A thread that has an arena in a register that calls preserve is at work on it. */
static gboolean is_in_malloc(const PmRegisters *registers, const void *data)
{
    const Census *census = data;
    guint64 size = pm_glibc_arena_bytes(&census->walk.layout);
    for (int i = 0; i < PM_MAX_REGISTERS; i++) {
        guint64 value = registers->value[i], in_heap = value % PM_GLIBC_HEAP_BYTES, arena = 0;
        if (!(pm_arch.callee_saved >> i & 1))
            continue;
        if (value - census->walk.layout.main_arena < size ||
            (in_heap < size &&
             pm_memory_read(&census->target->process->memory, value - in_heap, &arena,
                            sizeof arena) &&
             arena == value))
            return TRUE;
    }
    return registers->pc >= census->malloc_code.start && registers->pc < census->malloc_code.end;
}

static gboolean list_blocks(const PmMemorySnapshot *snapshot, void *data, GError **error)
{
    Census *census = data;
    census->walk.snapshot = snapshot;
    census->graph.memory = &snapshot->memory;
    census->graph.snapshot = snapshot;
    census->graph.pause = snapshot->pause;
    return pm_glibc_list_blocks(&census->walk, error);
}

static gboolean find_malloc(Census *census, GError **error)
{
    const PmProcess *process = census->target->process;
    const PmModule *libc = NULL;
    const PmAllocator *allocator = pm_allocator_detect(census->target->space, &libc);
    if (!allocator && process->offline && !(libc && libc->binary))
        return pm_fail(error, PM_ERROR_FAILED,
                       "the census needs glibc's malloc, and the core's program and C library to "
                       "tell that it was in use");
    if (!allocator || !allocator->has_census)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the census needs glibc's malloc, and process %d uses %s.\n"
                       "Fix: see 'pmprof-heap stats' and 'pmprof-heap profile'.",
                       process->pid, allocator ? allocator->name : "another allocator");
    census->walk.mmap_total = pm_glibc_find_mmap_total(libc);
    census->malloc_code = find_malloc_code(libc);
    g_autoptr(GError) problem = NULL;
    if (pm_glibc_find_layout(&process->memory, libc, &census->walk.layout, &problem))
        return TRUE;
    gboolean may_lack_it = process->offline && pm_error_is(problem, PM_ERROR_NOT_FOUND);
    return pm_fail(error, PM_ERROR_FAILED, "in process %d, %s%s", process->pid, problem->message,
                   may_lack_it
                       ? "; or the core leaves that memory out, as createdump's does without --full"
                       : "");
}

PmGraph *pm_census_take(PmHeapTarget *target, gint64 max_pause, guint flags, GError **error)
{
    const PmRuntimeType *runtime = pm_runtime_of(target->space)->type;
    if (!(flags & PM_CENSUS_NATIVE) && runtime->take_census)
        return runtime->take_census(target, max_pause, error);
    static const PmGraphSource source = {visit_references, visit_roots, name_root, deinit, doubt};
    Census *census = g_new0(Census, 1);
    pm_graph_init(&census->graph, &source);
    g_autoptr(PmGraph) graph = &census->graph;
    census->target = target;
    census->pool = pm_pool_create();
    census->walk = (PmGlibcWalk){.graph = graph,
                                 .owned = g_array_new(FALSE, FALSE, sizeof(PmRange)),
                                 .arenas = g_array_new(FALSE, FALSE, sizeof(guint64))};
    PmMemorySnapshotRequest request = {target->process, max_pause, {is_in_malloc, .data = census},
                                       list_blocks,     census,    !(flags & PM_CENSUS_NO_ROOTS)};
    if (!find_malloc(census, error) ||
        !(target->core ? list_blocks(target->core, census, error)
                       : (census->copy = pm_memory_snapshot_take(&request, error)) != NULL))
        return NULL;
    census->roots =
        (PmRootSet){graph, graph->snapshot, census->walk.owned, target->process->at_random_address,
                    pm_kernel_pointers_parse(graph->snapshot->kernel_pointers)};
    pm_block_types_assign(graph, census->walk.snapshot, target->space);
    return g_steal_pointer(&graph);
}
