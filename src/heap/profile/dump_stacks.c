#include "heap/profile/dump_stacks.h"

#include "profile/allocator_frames.h"
#include "runtime/frames.h"

#include <string.h>

enum { USUAL_DEPTH_LIMIT = 128 }; /* jemalloc cuts a stack there */

static gboolean is_mapped_alike(const PmMaps *then, const PmMaps *now, guint64 address)
{
    const PmMapping *a = pm_maps_find(then, address), *b = pm_maps_find(now, address);
    return a && b && a->inode == b->inode &&
           (a->inode == 0 || a->start - a->offset == b->start - b->offset);
}

gboolean pm_dump_stacks_fit(const PmJemallocDump *dump, const PmSpace *space)
{
    g_autoptr(PmMaps) then = dump->maps ? pm_maps_parse(dump->maps) : NULL;
    return !then ||
           is_mapped_alike(then, pm_space_maps(space), pm_space_process(space)->entry_point);
}

const char *pm_dump_stacks_program(const PmMaps *maps)
{
    /* The kernel maps it below the libraries. */
    for (guint i = 0; i < maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(maps->mappings, PmMapping, i);
        if (mapping->executable && mapping->inode != 0 && !strstr(mapping->path, "memfd:"))
            return mapping->path;
    }
    return "unknown";
}

typedef struct {
    PmSpace *space;
    PmPool *pool;
    PmMaps *then; /* may be NULL */
    GHashTable *verdicts;
    GArray *sites;
} Namer;

static const PmStack *name(const Namer *namer, const guint64 *addresses, guint depth)
{
    g_array_set_size(namer->sites, 0);
    PmSite site = {0};
    for (guint i = 0; i < MIN(depth, PM_MAX_DEPTH); i++) {
        site.address = addresses[i] - 1;
        if (namer->then && !is_mapped_alike(namer->then, pm_space_maps(namer->space), site.address))
            site.address = 0;
        g_array_append_val(namer->sites, site);
    }
    /* jemalloc's unwinder also stops at code that has no unwind table, such as a JIT's. */
    const PmModule *root = pm_space_module(namer->space, site.address);
    gboolean complete =
        depth != USUAL_DEPTH_LIMIT && depth <= PM_MAX_DEPTH && root && root->mapping.inode != 0;
    const PmStack *stack = pm_frames_name(namer->space, namer->pool, NULL, namer->sites, complete);
    return pm_stack_without_allocator(stack, namer->verdicts, namer->pool);
}

void pm_dump_stacks_add(const PmJemallocDump *dump, PmSpace *space, PmPool *pool,
                        PmHeapTimeline *timeline)
{
    g_autoptr(PmMaps) then = dump->maps ? pm_maps_parse(dump->maps) : NULL;
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(PmSite));
    Namer namer = {space, pool, then, verdicts, sites};
    for (guint i = 0; i < dump->stacks->len; i++) {
        const PmJemallocStack *stack = &g_array_index(dump->stacks, PmJemallocStack, i);
        const guint64 *addresses =
            stack->depth > 0 ? &g_array_index(dump->addresses, guint64, stack->first) : NULL;
        if (stack->live.bytes > 0 || stack->allocated.bytes > 0)
            pm_heap_timeline_add(timeline, name(&namer, addresses, stack->depth), stack->live,
                                 stack->allocated);
    }
}
