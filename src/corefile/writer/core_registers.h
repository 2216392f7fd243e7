/* Finds what other tools need of a thread that slept through the writing of a core, unstopped. */
#pragma once

#include "memory/memory_snapshot.h"
#include "symbols/space.h"

/*
 * Gives `threads` (PmFrozenThread) the frame pointers and thread pointers that they lack. It reads
 * the memory in the core `fd`, which has these `loads` (PmCoreLoad), so the process may run on.
 */
void pm_core_registers_recover(PmSpace *space, int fd, const GArray *loads, GArray *threads);
