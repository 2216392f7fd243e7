/* The notes that tell of a process, its threads and its mapped files, as the kernel writes them. */
#pragma once

#include "capture/replica.h"
#include "proc/process.h"

/* `threads` holds PmReplicaThread. */
GByteArray *pm_core_describe(const PmProcess *process, const PmMaps *maps, const GArray *threads);
