/* The size of a .NET heap by generation. The target is never stopped for it. */
#include "base/clock.h"
#include "base/error.h"
#include "runtime/dotnet/detect.h"
#include "runtime/dotnet/heap.h"

#define PATIENCE PM_SECOND
#define RETRY_GAP (500 * PM_MICROSECOND)

G_STATIC_ASSERT(PM_HEAP_GEN0 + PM_GEN_PINNED == PM_HEAP_PINNED);

static gboolean add_up(const PmDotnetGc *gc, gint64 *bytes, GError **error)
{
    g_auto(PmDotnetLayout) layout = {0};
    if (!pm_dotnet_layout_read(gc, gc->memory, &layout, error))
        return FALSE;
    for (guint i = 0; i < layout.segments->len; i++) {
        const PmSegment *segment = &g_array_index(layout.segments, PmSegment, i);
        bytes[segment->generation] += (gint64)(segment->range.end - segment->range.start);
    }
    return TRUE;
}

/* Between collections the middle generations stand still, and the others can only grow. */
static gboolean read_twice(const PmDotnetGc *gc, PmHeap *heap, GError **error)
{
    gint64 first[PM_GENERATIONS] = {0}, second[PM_GENERATIONS] = {0};
    guint64 stamp = pm_dotnet_gc_stamp(gc, gc->memory);
    if (!add_up(gc, first, error) || !add_up(gc, second, error))
        return FALSE;
    gboolean is_torn =
        pm_dotnet_gc_is_moving(gc, gc->memory) || pm_dotnet_gc_stamp(gc, gc->memory) != stamp;
    for (PmGeneration each = PM_GEN0; each < PM_GEN_FROZEN; each++)
        is_torn |= each == PM_GEN1 || each == PM_GEN2 ? second[each] != first[each]
                                                      : second[each] < first[each];
    if (is_torn)
        return pm_dotnet_fail_collecting(error);
    heap->figure[PM_HEAP_MANAGED] = 0;
    for (PmGeneration each = PM_GEN0; each < PM_GEN_FROZEN; each++) {
        heap->figure[PM_HEAP_GEN0 + each] = first[each];
        heap->figure[PM_HEAP_MANAGED] += first[each];
    }
    return TRUE;
}

gboolean pm_dotnet_sizes_read(PmSpace *space, gboolean may_wait, PmHeap *heap, char **version,
                              GError **error)
{
    const PmProcess *process = pm_space_process(space);
    g_auto(PmDotnet) runtime = {0};
    PmDotnetGc gc;
    if (!pm_dotnet_find(process, pm_space_maps(space), &runtime, error) ||
        !pm_dotnet_gc_find(space, &gc, error))
        return FALSE;
    if (!may_wait && pm_dotnet_gc_is_moving(&gc, gc.memory))
        return TRUE;
    gint64 deadline = process->offline ? 0 : pm_now() + PATIENCE;
    gboolean is_read = FALSE;
    while (pm_now() < deadline && !(is_read = read_twice(&gc, heap, NULL)))
        pm_sleep(RETRY_GAP);
    if (!is_read && !read_twice(&gc, heap, error))
        return FALSE;
    if (version)
        *version = g_strdup(runtime.name);
    return TRUE;
}
