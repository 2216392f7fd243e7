/* The tables in which libjvm.so describes its own structures, for the Serviceability Agent. */
#pragma once

#include "proc/memory.h"

/* The address of a symbol that libjvm.so exports, or 0. */
typedef guint64 (*PmHotspotLookup)(const void *data, const char *name);

/*
 * Maps "Type::field" to its offset, or to its address if it is static, and "Type" to its size. The
 * values are numbers. It is empty if there are no tables, or the loader has yet to fill them.
 */
GHashTable *pm_hotspot_vm_structs_read(const PmMemory *memory, PmHotspotLookup lookup,
                                       const void *data);
