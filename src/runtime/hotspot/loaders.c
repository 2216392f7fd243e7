#include "runtime/hotspot/loaders.h"

#include "base/clock.h"
#include "runtime/hotspot/values.h"

#include <string.h>

enum { MAX_LOADERS = 1 << 16, MAX_SEARCHES = 3 };

/* Less than a whole cycle of a concurrent collector and the loading of a class take. */
#define SHORTEST_UNLOADING PM_MILLISECOND

void pm_hotspot_loaders_init(PmHotspotLoaders *loaders, const PmHotspotVm *vm)
{
    *loaders = (PmHotspotLoaders){vm, pm_memory_word(vm->memory, vm->layout.statics.heap),
                                  .searches_left = MAX_SEARCHES};
}

static guint64 count_collections(const PmHotspotLoaders *loaders)
{
    const PmHotspotVm *vm = loaders->vm;
    return pm_hotspot_number(vm->memory, loaders->heap + vm->layout.collections, sizeof(guint32));
}

/* The VM lists its loaders from the newest to the oldest. */
static guint64 newest(const PmHotspotVm *vm)
{
    return pm_memory_word(vm->memory, vm->layout.statics.newest_loader);
}

static guint64 older(const PmHotspotVm *vm, guint64 loader)
{
    return pm_memory_word(vm->memory, loader + vm->layout.loader.next);
}

PmHotspotInstant pm_hotspot_instant_take(const PmHotspotLoaders *loaders)
{
    return (PmHotspotInstant){pm_now(), count_collections(loaders), newest(loaders->vm)};
}

/* They are the oldest, but for those that stand for one hidden class. */
static void find_built_in(PmHotspotLoaders *loaders)
{
    const PmHotspotVm *vm = loaders->vm;
    guint64 found[PM_HOTSPOT_BUILT_IN_LOADERS] = {0}, loader = newest(vm), last = 0;
    for (guint i = 0, count = 0; loader != 0 && i < MAX_LOADERS; i++, loader = older(vm, loader))
        if (pm_hotspot_number(vm->memory, loader + vm->layout.loader.is_hidden, 1) == 0)
            last = found[count++ % PM_HOTSPOT_BUILT_IN_LOADERS] = loader;
    loaders->searches_left--;
    /* One that is unloaded meanwhile leads elsewhere than to the boot loader, which has no object.
     */
    if (loader == 0 && pm_memory_word(vm->memory, last + vm->layout.loader.object) == 0) {
        memcpy(loaders->built_in, found, sizeof found);
        loaders->searches_left = 0;
    }
}

gboolean pm_hotspot_loader_is_built_in(PmHotspotLoaders *loaders, guint64 loader)
{
    if (loaders->searches_left > 0)
        find_built_in(loaders);
    for (int i = 0; i < PM_HOTSPOT_BUILT_IN_LOADERS; i++)
        if (loaders->built_in[i] == loader)
            return TRUE;
    return FALSE;
}

/* A collection that was under way found the class on the stack, and so keeps it. */
static gboolean may_have_collected(const PmHotspotLoaders *loaders, const PmHotspotInstant *instant)
{
    return loaders->vm->layout.counts_collections
               ? count_collections(loaders) != instant->collections
               : pm_now() - instant->time > SHORTEST_UNLOADING;
}

gboolean pm_hotspot_loader_may_be_later(PmHotspotLoaders *loaders, guint64 loader,
                                        const PmHotspotInstant *instant)
{
    if (instant->newest_loader == 0 || pm_hotspot_loader_is_built_in(loaders, loader) ||
        !may_have_collected(loaders, instant))
        return FALSE;
    /*
     * It is older if it comes after the newest of that instant. But that one may be gone too, and
     * its address a later one's, so there must be some more between them.
     */
    enum { MAX_LATER = 1 << 10, MARGIN = 4 };
    guint64 each = newest(loaders->vm);
    for (guint i = 0, passed = 0; each != 0 && each != loader && i < MAX_LATER; i++) {
        if ((passed > 0 || each == instant->newest_loader) && ++passed == MARGIN)
            return FALSE;
        each = older(loaders->vm, each);
    }
    return TRUE;
}
