/* The memory map of a core's process, pieced together from its segments and its list of files. */
#pragma once

#include "corefile/notes.h"

/* In the form of /proc/PID/maps. The inodes are made up, one for each file. */
GString *pm_core_mappings_text(const PmCoreSegments *core, const PmCoreNotes *notes,
                               const PmMemorySnapshot *snapshot);
