#include "runtime/dotnet/heap_sizes.h"

#include "base/clock.h"
#include "base/error.h"
#include "runtime/dotnet/detect.h"
#include "runtime/dotnet/gc.h"

#define PATIENCE PM_SECOND
#define RETRY_GAP (500 * PM_MICROSECOND)

static gboolean add_up(const PmDotnetGc *gc, const PmMemory *memory, gint64 *bytes, GError **error)
{
    g_auto(PmDotnetLayout) layout = {0};
    if (!pm_dotnet_layout_read(gc, memory, &layout, error))
        return FALSE;
    for (guint i = 0; i < layout.segments->len; i++) {
        const PmSegment *segment = &g_array_index(layout.segments, PmSegment, i);
        bytes[segment->generation] += (gint64)(segment->range.end - segment->range.start);
    }
    return TRUE;
}

/* Between collections the middle generations stand still, and the others can only grow. */
static gboolean read_twice(const PmDotnetGc *gc, const PmMemory *memory, PmDotnetSizes *sizes,
                           GError **error)
{
    gint64 first[PM_GENERATIONS] = {0}, second[PM_GENERATIONS] = {0};
    guint64 stamp = pm_dotnet_gc_stamp(gc, memory);
    if (!add_up(gc, memory, first, error) || !add_up(gc, memory, second, error))
        return FALSE;
    gboolean is_torn =
        pm_dotnet_gc_is_moving(gc, memory) || pm_dotnet_gc_stamp(gc, memory) != stamp;
    for (PmGeneration each = PM_GEN0; each < PM_GEN_FROZEN; each++)
        is_torn |= each == PM_GEN1 || each == PM_GEN2 ? second[each] != first[each]
                                                      : second[each] < first[each];
    if (is_torn)
        return pm_dotnet_fail_collecting(error);
    sizes->gen0 = first[PM_GEN0];
    sizes->gen1 = first[PM_GEN1];
    sizes->gen2 = first[PM_GEN2];
    sizes->large = first[PM_GEN_LARGE];
    sizes->pinned = first[PM_GEN_PINNED];
    return TRUE;
}

gboolean pm_dotnet_sizes_read(PmSpace *space, PmDotnetSizes *sizes, GError **error)
{
    const PmProcess *process = pm_space_process(space);
    g_auto(PmDotnet) runtime = {0};
    PmDotnetGc gc;
    if (!pm_dotnet_find(process, pm_space_maps(space), &runtime, error) ||
        !pm_dotnet_gc_find(space, &gc, error))
        return FALSE;
    g_strlcpy(sizes->version, runtime.name + strcspn(runtime.name, "0123456789"),
              sizeof sizes->version);
    for (gint64 deadline = pm_now() + PATIENCE; !process->offline && pm_now() < deadline;
         pm_sleep(RETRY_GAP))
        if (read_twice(&gc, &process->memory, sizes, NULL))
            return TRUE;
    return read_twice(&gc, &process->memory, sizes, error);
}
