/* All that is kept of one VM. */
#pragma once

#include "capture/stager.h"
#include "runtime/hotspot/continuations.h"
#include "runtime/hotspot/interpreter.h"
#include "runtime/hotspot/locations.h"

typedef struct {
    PmHotspotVm vm;
    PmHotspotCodeCache code;
    PmHotspotInterpreter interpreter;
    PmHotspotLoaders loaders;
    PmHotspotContinuations continuations;
    guint64 call_stub_return; /* where a Java method returns to if C called it */
    PmHotspotMethods *methods;
    PmHotspotLocations *locations;
    GArray *scopes; /* PmHotspotScope: of all frames that were walked since the last refresh */
    gint64 refreshed_at;
} PmHotspotReader;

/* NULL if the VM's structures make no sense. */
PmHotspotReader *pm_hotspot_reader_create(const PmHotspotVm *vm);
void pm_hotspot_reader_destroy(PmHotspotReader *reader);

/* The process has run. */
void pm_hotspot_reader_refresh(PmHotspotReader *reader);

/* What is staged. The chunks of a virtual thread follow it. */
typedef struct {
    PmHotspotInstant instant;
    guint64 leaf_blob, leaf_compile_id; /* of the code that it ran, if that is in a blob */
} PmHotspotStaged;

/* As the hook `stage`. */
gsize pm_hotspot_reader_stage(const PmHotspotReader *reader, const PmStagedThread *thread,
                              guint8 *buffer, gsize capacity);
