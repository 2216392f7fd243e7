/*
 * What `pmprof-heap core` puts after the core itself, where other tools do not look: the binaries,
 * and what /proc knew. The parts are followed by their index in JSON, its size in 8 bytes, and a
 * mark.
 */
#pragma once

#include "base/json.h"
#include "corefile/segments.h"
#include "proc/maps.h"

/* Parts are named by a path in the process's root, by pm_trailer_mapped_name, or by these. */
#define PM_TRAILER_MAPS "maps"
#define PM_TRAILER_STATUS "status"
#define PM_TRAILER_KERNEL_POINTERS "kernel-pointers"
#define PM_TRAILER_PERF_MAP "perf-map"

char *pm_trailer_mapped_name(const PmMapping *mapping);

/* The index, which is an object with the writer's facts too; NULL without a sound trailer. */
json_t *pm_trailer_read(const PmCoreSegments *core);

/* A part's bytes, or NULL. `index` may be NULL. */
const guint8 *pm_trailer_part(const PmCoreSegments *core, const json_t *index, const char *name,
                              gsize *size);

/* Appends `parts`, GBytes by name, and enters them in `index`, an object. FALSE sets errno. */
gboolean pm_trailer_write(int fd, GHashTable *parts, json_t *index);
