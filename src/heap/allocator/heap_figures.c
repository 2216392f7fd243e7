#include "heap/allocator/heap_figures.h"

#include "base/error.h"
#include "base/log.h"
#include "heap/allocator/allocator.h"
#include "inject/caller.h"
#include "runtime/runtime.h"

static void read_kernel_figures(const PmProcess *process, PmHeap *heap)
{
    static const struct {
        PmHeapFigure figure;
        const char *key;
    } fields[] = {{PM_HEAP_RSS, "VmRSS"}, {PM_HEAP_ANONYMOUS, "RssAnon"}, {PM_HEAP_SWAP, "VmSwap"}};
    g_autoptr(GString) status = pm_process_read_file(process, "status");
    for (gsize i = 0; status && i < G_N_ELEMENTS(fields); i++) {
        gint64 kibibytes = pm_status_number(status->str, fields[i].key);
        heap->figure[fields[i].figure] =
            kibibytes < 0 || kibibytes > G_MAXINT64 / 1024 ? PM_UNKNOWN : kibibytes * 1024;
    }
}

static gboolean set_totals(PmHeap *heap, guint64 in_use, guint64 held, GError **error)
{
    if (in_use > held || held > G_MAXINT64)
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "the totals changed while they were read");
    heap->figure[PM_HEAP_IN_USE] = (gint64)in_use;
    heap->figure[PM_HEAP_FREE] = (gint64)(held - in_use);
    heap->figure[PM_HEAP_SYSTEM] = (gint64)held;
    return TRUE;
}

static gboolean read_by_calls(const PmAllocator *allocator, const PmSamplerSettings *settings,
                              PmSpace *space, PmHeap *heap, GError **error)
{
    g_autoptr(PmCaller) caller = pm_caller_create(settings, space);
    g_autoptr(GError) problem = NULL;
    PmAllocatorTotals totals;
    if (allocator->read_by_calls(caller, space, &totals, &problem) &&
        set_totals(heap, totals.in_use, totals.held, &problem))
        return TRUE;
    return pm_fail(error, problem->code, "%s's totals: %s", allocator->name, problem->message);
}

static gboolean read_all(const PmSamplerSettings *settings, PmSpace *space, PmHeapStats *stats,
                         gboolean *needs_calls, GError **error)
{
    read_kernel_figures(pm_space_process(space), &stats->heap);
    if (settings->heap_reader == PM_HEAP_READER_OFF)
        return TRUE;
    const PmModule *libc = NULL;
    const PmAllocator *allocator = pm_allocator_detect(space, &libc);
    if (!allocator)
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "the allocator's totals: it is none that pmprof recognises");
    stats->heap.allocator = allocator->name;
    *needs_calls = allocator->read_by_calls != NULL;
    if (allocator->read_memory)
        return allocator->read_memory(settings, space, libc, stats, error);
    if (allocator->read_by_calls)
        return read_by_calls(allocator, settings, space, &stats->heap, error);
    return pm_fail(error, PM_ERROR_NOT_FOUND,
                   "%s's totals: pmprof reads those of glibc, jemalloc and tcmalloc",
                   allocator->name);
}

/* A process without a managed heap lacks nothing. */
static gboolean read_managed(PmSpace *space, gboolean may_wait, PmHeap *heap, char **version,
                             GError **error)
{
    const PmRuntime *runtime = pm_runtime_of(space);
    g_autoptr(GError) problem = NULL;
    return !runtime->type->read_heap ||
           runtime->type->read_heap(runtime->state, may_wait, heap, version, &problem) ||
           pm_fail(error, problem->code, "the managed heap's sizes: %s", problem->message);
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
    gboolean needs_calls = FALSE;
    if (!read_all(settings, space, &stats, &needs_calls, &error) && needs_calls &&
        settings->allow_calls)
        log_skipped(space, error);
    *heap = stats.heap;
    if (settings->managed_heap &&
        !read_managed(space, !settings->skips_collections, heap, NULL, &managed_error))
        log_skipped(space, managed_error);
}

void pm_heap_stats_read(const PmSamplerSettings *settings, PmSpace *space, PmHeapStats *stats)
{
    *stats = (PmHeapStats){.arenas = g_array_new(FALSE, FALSE, sizeof(PmArenaStats))};
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        stats->heap.figure[i] = PM_UNKNOWN;
    g_autoptr(GError) error = NULL, managed_error = NULL;
    if (!read_all(settings, space, stats, &(gboolean){0}, &error))
        note_missing(stats, error);
    if (!read_managed(space, TRUE, &stats->heap, &stats->runtime, &managed_error))
        note_missing(stats, managed_error);
}
