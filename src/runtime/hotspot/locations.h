/* What is known of an address in compiled code or a stub. It is kept while its blob stays the same.
 */
#pragma once

#include "runtime/hotspot/flow.h"

typedef enum {
    PM_BLOB_JAVA,
    PM_BLOB_NATIVE, /* the wrapper that calls a native method */
    PM_BLOB_ADAPTER,
    PM_BLOB_DEOPTIMIZER,
    PM_BLOB_STUB,
} PmHotspotBlobKind;

typedef struct {
    const PmHotspotBlob *blob;
    PmHotspotBlobKind kind;
    gboolean is_safepoint, follows_call, is_deopt_handler;
    gboolean is_confirmed; /* else its one scope is PM_UNCONFIRMED */
    PmHotspotFlow flow;
    GArray *scopes; /* PmHotspotScope, innermost first; for a stub, its name */
} PmHotspotLocation;

typedef struct PmHotspotLocations PmHotspotLocations;

PmHotspotLocations *pm_hotspot_locations_create(const PmHotspotCodeCache *cache,
                                                PmHotspotMethods *methods);
void pm_hotspot_locations_destroy(PmHotspotLocations *locations);

/* About how much memory it has taken. */
gsize pm_hotspot_locations_bytes(const PmHotspotLocations *locations);

/* NULL if no blob holds `pc`. The result lasts as long as the table. */
const PmHotspotLocation *pm_hotspot_locations_find(PmHotspotLocations *locations, guint64 pc,
                                                   const PmHotspotInstant *instant);
