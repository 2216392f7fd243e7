#include "heap/allocator/heap_figures.h"

#include "base/error.h"
#include "base/log.h"
#include "gdb/arenas.h"
#include "heap/allocator/allocator.h"
#include "heap/allocator/glibc.h"
#include "heap/allocator/jemalloc.h"
#include "heap/allocator/tcmalloc.h"
#include "inject/caller.h"
#include "runtime/dotnet/gc.h"
#include "runtime/dotnet/heap_sizes.h"

/* The most free chunks that one reading follows. */
enum { CAPTURE_CHUNKS = 200000, STATS_CHUNKS = 10000000 };

static gboolean read_glibc(const PmSamplerSettings *settings, PmSpace *space, const PmModule *libc,
                           PmHeapStats *stats, GError **error)
{
    const PmProcess *process = pm_space_process(space);
    gboolean is_automatic = settings->heap_reader == PM_HEAP_READER_AUTO;
    guint budget = stats->arenas ? STATS_CHUNKS : CAPTURE_CHUNKS;
    if (is_automatic) {
        gboolean is_whole = pm_glibc_read(&process->memory, libc, budget, stats, error);
        if (stats->heap.figure[PM_HEAP_SYSTEM] >= 0 || settings->engine == PM_ENGINE_NATIVE ||
            stats->arenas)
            return is_whole;
    }
    g_autoptr(GError) problem = NULL;
    if (!pm_gdb_read_arenas(&settings->gdb, space, libc, &stats->heap, &problem) && !is_automatic)
        pm_log_once("no arena totals for process %d: %s", process->pid, problem->message);
    return !is_automatic;
}

static gboolean read_by_calls(const PmSamplerSettings *settings, PmSpace *space, PmHeap *heap,
                              GError **error)
{
    g_autoptr(PmCaller) caller = pm_caller_create(settings, space);
    g_autoptr(GError) problem = NULL;
    if (g_str_equal(heap->allocator, "jemalloc")
            ? pm_jemalloc_read_totals(caller, space, heap, &problem)
            : pm_tcmalloc_read_totals(caller, space, heap, &problem))
        return TRUE;
    return pm_fail(error, problem->code, "%s's totals: %s", heap->allocator, problem->message);
}

static gboolean needs_calls(const char *allocator)
{
    return g_strcmp0(allocator, "jemalloc") == 0 || g_strcmp0(allocator, "tcmalloc") == 0;
}

static gboolean read_all(const PmSamplerSettings *settings, PmSpace *space, PmHeapStats *stats,
                         GError **error)
{
    PmHeap *heap = &stats->heap;
    pm_heap_read_kernel_figures(pm_space_process(space), heap);
    if (settings->heap_reader == PM_HEAP_READER_OFF)
        return TRUE;
    const PmModule *libc = NULL;
    heap->allocator = pm_heap_detect_allocator(space, &libc);
    if (!heap->allocator)
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "the allocator's totals: it is none that pmprof recognises");
    if (g_str_equal(heap->allocator, "glibc"))
        return read_glibc(settings, space, libc, stats, error);
    if (needs_calls(heap->allocator))
        return read_by_calls(settings, space, heap, error);
    return pm_fail(error, PM_ERROR_NOT_FOUND,
                   "%s's totals: pmprof reads those of glibc, jemalloc and tcmalloc",
                   heap->allocator);
}

/* A process that is not .NET lacks nothing. `runtime` may be NULL. */
static gboolean read_managed(PmSpace *space, PmHeap *heap, char **runtime, GError **error)
{
    PmManagedSizes sizes;
    g_autoptr(GError) problem = NULL;
    if (!pm_managed_sizes_read(space, &sizes, &problem))
        return pm_error_is(problem, PM_ERROR_NOT_FOUND) ||
               pm_fail(error, problem->code, "the managed heap's sizes: %s", problem->message);
    heap->figure[PM_HEAP_MANAGED] =
        sizes.gen0 + sizes.gen1 + sizes.gen2 + sizes.large + sizes.pinned;
    heap->figure[PM_HEAP_GEN0] = sizes.gen0;
    heap->figure[PM_HEAP_GEN1] = sizes.gen1;
    heap->figure[PM_HEAP_GEN2] = sizes.gen2;
    heap->figure[PM_HEAP_LARGE] = sizes.large;
    heap->figure[PM_HEAP_PINNED] = sizes.pinned;
    if (runtime)
        *runtime = g_strconcat(".NET ", sizes.version, NULL);
    return TRUE;
}

static gboolean is_collecting(PmSpace *space)
{
    PmManagedGc gc;
    return pm_managed_gc_find(space, &gc, NULL) &&
           pm_managed_gc_is_moving(&gc, &pm_space_process(space)->memory);
}

static void log_skipped(PmSpace *space, const GError *error)
{
    if (!pm_error_is(error, PM_ERROR_GONE))
        pm_log_once("process %d: skipped %s", pm_space_process(space)->pid, error->message);
}

static void note_missing(PmHeapStats *stats, const GError *error)
{
    g_autofree char *before = stats->missing;
    stats->missing = g_strdelimit(before ? g_strconcat(before, "; ", error->message, NULL)
                                         : g_strdup(error->message),
                                  "\n", ' ');
}

void pm_heap_figures_read(const PmSamplerSettings *settings, PmSpace *space, PmHeap *heap)
{
    PmHeapStats stats = {*heap};
    g_autoptr(GError) error = NULL, managed_error = NULL;
    if (!read_all(settings, space, &stats, &error) && settings->allow_calls &&
        needs_calls(stats.heap.allocator))
        log_skipped(space, error);
    *heap = stats.heap;
    if (!settings->managed_heap || (settings->skips_collections && is_collecting(space)))
        return;
    if (!read_managed(space, heap, NULL, &managed_error))
        log_skipped(space, managed_error);
}

void pm_heap_stats_read(const PmSamplerSettings *settings, PmSpace *space, PmHeapStats *stats)
{
    *stats = (PmHeapStats){.arenas = g_array_new(FALSE, FALSE, sizeof(PmArenaStats))};
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        stats->heap.figure[i] = PM_UNKNOWN;
    g_autoptr(GError) error = NULL, managed_error = NULL;
    if (!read_all(settings, space, stats, &error))
        note_missing(stats, error);
    if (!read_managed(space, &stats->heap, &stats->runtime, &managed_error))
        note_missing(stats, managed_error);
}
