/* The memory in a core file, as the areas and used parts of a memory snapshot. */
#pragma once

#include "corefile/segments.h"
#include "memory/memory_snapshot.h"

/*
 * `maps` is the map that pmprof saved with the core, or NULL. With it, a mapping that is stored
 * without its long gaps becomes one area again. The result holds the memory of such areas, and must
 * be kept while they are in use.
 */
GArray *pm_core_areas_add(const PmCoreSegments *core, const PmMaps *maps,
                          PmMemorySnapshot *snapshot);
