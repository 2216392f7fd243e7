/* A compiled method's debug information: which methods were inlined at an address, and their lines.
 */
#pragma once

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/methods.h"

/* Reads one nmethod. */
typedef struct {
    const PmHotspotVm *vm;
    const PmMemory *memory;
    const PmHotspotBlob *blob;
} PmHotspotScopeReader;

/* Where the innermost scope of the PcDesc for exactly `pc` is recorded; 0 if there is none. */
guint32 pm_hotspot_scope_at(const PmHotspotScopeReader *reader, guint64 pc);

/* Likewise, of the last one before `pc`. */
guint32 pm_hotspot_scope_before(const PmHotspotScopeReader *reader, guint64 pc);

/*
 * Appends a PmHotspotScope for `scope` and each of its callers. If `other` is not 0, they begin
 * with the innermost method that both are within. FALSE if one cannot be confirmed.
 */
gboolean pm_hotspot_scopes_read(const PmHotspotScopeReader *reader, guint32 scope, guint32 other,
                                PmHotspotMethods *methods, const PmHotspotInstant *instant,
                                GArray *scopes);
