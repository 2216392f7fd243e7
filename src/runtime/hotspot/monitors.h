/* The monitor that a thread is blocked on, as in `synchronized`, and the thread that owns it. */
#pragma once

#include "runtime/hotspot/layout.h"

typedef struct {
    const PmHotspotVm *vm;
    GHashTable *threads; /* each JavaThread's address, by its ID; NULL until they are needed */
    gboolean is_fresh;   /* clear it when the process has run */
} PmHotspotMonitors;

void pm_hotspot_monitors_deinit(PmHotspotMonitors *monitors);

/* IDs are in the target's PID namespace. Each gives 0 if there is none. */
guint64 pm_hotspot_monitor_awaited(PmHotspotMonitors *monitors, int thread_id);

/* `owner` is what the monitor's field of that name held. */
int pm_hotspot_monitor_owner(PmHotspotMonitors *monitors, guint64 monitor, guint64 owner);
