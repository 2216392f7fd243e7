#include "heap/census/doubts.h"

#include "heap/allocator/imports.h"
#include "heap/census/reachability.h"

#include <signal.h>

typedef struct {
    const PmRootSet *roots;
    guint8 *reach;
    GArray *pending; /* guint: marked, and not yet searched */
    PmReach mark;
} Marker;

static void mark(guint target, guint64 offset G_GNUC_UNUSED, void *data)
{
    Marker *marker = data;
    if (!pm_reach_is_lost(marker->reach[target]))
        return;
    marker->reach[target] = marker->mark;
    g_array_append_val(marker->pending, target);
}

static void mark_root(guint target, const PmRoot *root G_GNUC_UNUSED, void *data)
{
    mark(target, 0, data);
}

static void search(Marker *marker, guint number, PmRangeScanner scan)
{
    const PmObject *object = pm_graph_object(marker->roots->graph, number);
    scan(marker->roots->graph, marker->roots->snapshot,
         (PmRange){object->address, object->address + object->size}, mark, marker);
}

static void drain(Marker *marker)
{
    while (marker->pending->len > 0) {
        guint object = g_array_index(marker->pending, guint, marker->pending->len - 1);
        g_array_set_size(marker->pending, marker->pending->len - 1);
        search(marker, object, pm_roots_scan);
        search(marker, object, pm_roots_scan_disguised);
    }
}

static void mark_disguised(Marker *marker)
{
    marker->mark = PM_POSSIBLY_DISGUISED;
    pm_roots_visit(marker->roots, TRUE, mark_root, marker);
    for (guint i = 0; i < marker->roots->graph->objects->len; i++)
        if (marker->reach[i] == PM_REACHED)
            search(marker, i, pm_roots_scan_disguised);
    drain(marker);
}

static gboolean has_mapping(const PmMaps *maps, const char *path)
{
    for (guint i = 0; i < maps->mappings->len; i++)
        if (g_str_equal(g_array_index(maps->mappings, PmMapping, i).path, path))
            return TRUE;
    return FALSE;
}

/* What is out of sight can hold any block. PM_LOST if nothing is. */
static PmReach find_hidden_roots(const PmRootSet *roots, PmSpace *space)
{
    static const char *const handing_over[] = {"epoll_ctl", "timer_create", NULL};
    const PmMemorySnapshot *snapshot = roots->snapshot;
    /* A ring whose descriptor is registered can do without one in /proc. */
    if (roots->kernel.has_busy_ring ||
        (roots->kernel.rings == 0 && has_mapping(snapshot->maps, "anon_inode:[io_uring]")))
        return PM_POSSIBLY_IN_IO_URING;
    if (has_mapping(snapshot->maps, "/[aio]"))
        return PM_POSSIBLY_IN_AIO;
    if (!snapshot->kernel_pointers && pm_space_imports_any(space, handing_over))
        return PM_POSSIBLY_IN_KERNEL;
    return snapshot->lacks_data ? PM_POSSIBLY_IN_UNREAD_MEMORY : PM_LOST;
}

static gboolean may_have_signal_stacks(PmSpace *space)
{
    g_autoptr(GString) status = pm_process_read_file(pm_space_process(space), "status");
    const char *caught = status ? strstr(status->str, "\nSigCgt:") : NULL;
    return (!caught ||
            (g_ascii_strtoull(strchr(caught, ':') + 1, NULL, 16) >> (SIGSEGV - 1) & 1)) &&
           pm_space_imports_any(space, (const char *const[]){"sigaltstack", NULL});
}

/* For a few roots that cannot be read. A type that has lost more blocks than that has a leak. */
static void mark_few(Marker *marker, PmReach doubt, guint64 roots, guint64 least_size)
{
    const PmGraph *graph = marker->roots->graph;
    g_autofree guint *lost = g_new0(guint, graph->types->len + 1);
    for (guint i = 0; i < graph->objects->len; i++)
        lost[pm_graph_object(graph, i)->type] += marker->reach[i] == PM_LOST;
    marker->mark = doubt;
    for (guint i = 0; i < graph->objects->len; i++) {
        const PmObject *object = pm_graph_object(graph, i);
        if (marker->reach[i] == PM_LOST && object->size >= least_size &&
            lost[object->type] <= roots)
            mark(i, 0, marker);
    }
    drain(marker);
}

void pm_doubts_mark(const PmRootSet *roots, PmSpace *space, guint8 *reach)
{
    enum { LEAST_SIGNAL_STACK = 2048 };
    guint count = roots->graph->objects->len;
    if (!memchr(reach, PM_LOST, count))
        return;
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
    Marker marker = {roots, reach, pending};
    mark_disguised(&marker);
    PmReach hidden = find_hidden_roots(roots, space);
    if (hidden != PM_LOST) {
        for (guint i = 0; i < count; i++)
            reach[i] = pm_reach_is_lost(reach[i]) ? hidden : reach[i];
        return;
    }
    if (may_have_signal_stacks(space))
        mark_few(&marker, PM_POSSIBLY_SIGNAL_STACK, roots->snapshot->threads->len,
                 LEAST_SIGNAL_STACK);
    if (roots->snapshot->unread_registers > 0)
        mark_few(&marker, PM_POSSIBLY_IN_REGISTER, roots->snapshot->unread_registers, 0);
}
