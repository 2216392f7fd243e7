/* An ELF file put together from a process's memory, for when the real one is out of reach. */
#pragma once

#include "proc/maps.h"
#include "proc/process.h"

/*
 * Returns a descriptor, or -1. `mapping` is one of `maps`. The image has the code, the unwind
 * tables and the exported symbols.
 */
int pm_image_assemble(const PmProcess *process, const PmMaps *maps, const PmMapping *mapping);
