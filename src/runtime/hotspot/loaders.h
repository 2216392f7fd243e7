/*
 * Whether a class that is read after a stop can have come later, in the memory of one that was
 * unloaded meanwhile. It could then fit a frame in every detail, and yet have another name.
 */
#pragma once

#include "runtime/hotspot/layout.h"

/* The instant of a thread's stack. */
typedef struct {
    gint64 time;
    guint64 collections;
    guint64 newest_loader; /* a ClassLoaderData; 0 if only the time is known */
} PmHotspotInstant;

enum { PM_HOTSPOT_BUILT_IN_LOADERS = 3 };

typedef struct {
    const PmHotspotVm *vm;
    guint64 heap;
    guint64 built_in[PM_HOTSPOT_BUILT_IN_LOADERS];
    guint searches_left; /* for those */
} PmHotspotLoaders;

void pm_hotspot_loaders_init(PmHotspotLoaders *loaders, const PmHotspotVm *vm);

/* Safe in a stop. */
PmHotspotInstant pm_hotspot_instant_take(const PmHotspotLoaders *loaders);

/* The boot, platform and application loaders never unload a class. */
gboolean pm_hotspot_loader_is_built_in(PmHotspotLoaders *loaders, guint64 loader);

/* Ask after the class has been read. */
gboolean pm_hotspot_loader_may_be_later(PmHotspotLoaders *loaders, guint64 loader,
                                        const PmHotspotInstant *instant);
