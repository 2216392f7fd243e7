#include "runtime/hotspot/loaders.h"

#include "base/clock.h"
#include "runtime/hotspot/values.h"

#include <string.h>

enum { MAX_LOADERS = 1 << 16, MAX_LATER_LOADERS = 1 << 10 };

void pm_hotspot_loaders_init(PmHotspotLoaders *loaders, const PmHotspotVm *vm)
{
    *loaders = (PmHotspotLoaders){vm, pm_hotspot_word(vm->memory, vm->layout.statics.heap)};
}

static guint64 count_collections(const PmHotspotLoaders *loaders)
{
    const PmHotspotVm *vm = loaders->vm;
    return pm_hotspot_number(vm->memory, loaders->heap + vm->layout.collections, sizeof(guint32));
}

/* The VM lists its loaders from the newest to the oldest. */
static guint64 newest(const PmHotspotVm *vm)
{
    return pm_hotspot_word(vm->memory, vm->layout.statics.newest_loader);
}

static guint64 older(const PmHotspotVm *vm, guint64 loader)
{
    return pm_hotspot_word(vm->memory, loader + vm->layout.loader.next);
}

PmHotspotInstant pm_hotspot_instant_take(const PmHotspotLoaders *loaders)
{
    return (PmHotspotInstant){pm_now(), count_collections(loaders), newest(loaders->vm)};
}

/* They are the oldest, but for those that stand for one hidden class. */
static void find_built_in(PmHotspotLoaders *loaders)
{
    const PmHotspotVm *vm = loaders->vm;
    guint64 loader = newest(vm);
    for (guint i = 0, found = 0; loader != 0 && i < MAX_LOADERS; i++, loader = older(vm, loader))
        if (pm_hotspot_number(vm->memory, loader + vm->layout.loader.is_hidden, 1) == 0)
            loaders->built_in[found++ % PM_HOTSPOT_BUILT_IN_LOADERS] = loader;
    if (loader != 0)
        memset(loaders->built_in, 0, sizeof loaders->built_in);
    loaders->has_built_in = TRUE;
}

gboolean pm_hotspot_loader_is_built_in(PmHotspotLoaders *loaders, guint64 loader)
{
    if (!loaders->has_built_in)
        find_built_in(loaders);
    for (int i = 0; i < PM_HOTSPOT_BUILT_IN_LOADERS; i++)
        if (loaders->built_in[i] == loader)
            return TRUE;
    return FALSE;
}

gboolean pm_hotspot_loader_may_be_later(PmHotspotLoaders *loaders, guint64 loader,
                                        const PmHotspotInstant *instant)
{
    /* A collection that was under way then found the class on the stack, and so keeps it. */
    if (instant->newest_loader == 0 || count_collections(loaders) == instant->collections ||
        pm_hotspot_loader_is_built_in(loaders, loader))
        return FALSE;
    /* The newest of that instant counts as later, since another can have its address by now. */
    guint64 each = newest(loaders->vm);
    for (guint i = 0; each != 0 && each != loader && i < MAX_LATER_LOADERS; i++) {
        if (each == instant->newest_loader)
            return FALSE;
        each = older(loaders->vm, each);
    }
    return TRUE;
}
