/*
 * Where a process's memory lies in its core. A short gap between pages in use is a hole in the
 * file. A long one takes no room at all: the segment before it has less in the file than in memory.
 */
#pragma once

#include "corefile/page_selection.h"

/* A PT_LOAD. */
typedef struct {
    PmRange range;
    const PmMapping *mapping;
    guint64 offset, file_size;
} PmCoreLoad;

/*
 * Returns the PmCoreLoad, sorted, and gives the selection's runs their offsets. The core's headers
 * come before the first, with room for one more segment. `*end` is the offset after the last.
 */
GArray *pm_core_layout(PmPageSelection *selection, guint64 *end);
