#include "heap/profile/dump_stacks.h"

#include "runtime/frames.h"

#include <string.h>

enum {
    USUAL_DEPTH_LIMIT = 128, /* jemalloc cuts a stack there */
    MOST_OWN_FRAMES = 32,    /* with those that are inlined */
};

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

/* For a jemalloc that is linked into the program, and for what only passes a call on to one. */
static gboolean is_allocator_function(const char *name)
{
    static const char *const prefixes[] = {"je_",
                                           "_rjem_",
                                           "operator new",
                                           "newImpl<",
                                           "fallback_impl<",
                                           "fallbackNewImpl<",
                                           "__rust_alloc",
                                           "__rust_realloc",
                                           "__rdl_",
                                           "__rg_",
                                           "__rustc::__rust_alloc",
                                           "__rustc::__rust_realloc",
                                           "__rustc::__rdl_"};
    static const char *const names[] = {"malloc",
                                        "calloc",
                                        "realloc",
                                        "posix_memalign",
                                        "aligned_alloc",
                                        "memalign",
                                        "valloc",
                                        "mallocx",
                                        "rallocx",
                                        "xallocx",
                                        "do_rallocx",
                                        "malloc_default",
                                        "prof_backtrace_impl",
                                        NULL};
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return TRUE;
    return g_strv_contains(names, name);
}

static gboolean is_allocator(const PmFrame *frame, GHashTable *verdicts)
{
    void *verdict;
    if (!g_hash_table_lookup_extended(verdicts, frame, NULL, &verdict)) {
        const char *file = frame->module ? strrchr(frame->module, '/') : NULL;
        verdict = GINT_TO_POINTER((file && g_str_has_prefix(file, "/libjemalloc")) ||
                                  is_allocator_function(frame->function));
        g_hash_table_insert(verdicts, (void *)frame, verdict);
    }
    return verdict != NULL;
}

typedef struct {
    PmSpace *space;
    PmPool *pool;
    PmMaps *then; /* may be NULL */
    GHashTable *verdicts;
    GArray *sites;
} Namer;

static const PmStack *trim(const Namer *namer, const PmStack *stack)
{
    guint own = 0;
    for (guint i = 0; i < MIN(stack->depth, MOST_OWN_FRAMES); i++)
        own = is_allocator(stack->frames[i], namer->verdicts) ? i + 1 : own;
    if (own == stack->depth)
        return stack;
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(stack->depth - own);
    for (guint i = own; i < stack->depth; i++)
        g_ptr_array_add(frames, (void *)stack->frames[i]);
    return pm_pool_stack(namer->pool, frames, stack->complete);
}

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
    return trim(namer, pm_frames_name(namer->space, namer->pool, NULL, namer->sites, complete));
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
        if (stack->bytes > 0 || stack->allocated > 0)
            pm_heap_timeline_add(timeline, name(&namer, addresses, stack->depth),
                                 (PmLiveSize){stack->objects, stack->bytes}, stack->allocated);
    }
}
