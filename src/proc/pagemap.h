/* Finds the pages that a process has in memory or in swap, without touching any. */
#pragma once

#include "proc/smaps.h"

typedef struct PmPagemap PmPagemap;

/* The process must outlive the result. */
PmPagemap *pm_pagemap_open(const PmProcess *process, GError **error);
void pm_pagemap_close(PmPagemap *pagemap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmPagemap, pm_pagemap_close)

/*
 * Appends a mapping's pages to `ranges` (PmRange), in order. Of a private mapping, these are only
 * the ones that differ from its file. It fails with PM_ERROR_LIMIT at the deadline.
 *
 * Before Linux 6.7, the first search of a mapping takes time by its size. A later one is quick if
 * the pages are still where they were.
 */
gboolean pm_pagemap_list(PmPagemap *pagemap, const PmMappingUsage *usage, gint64 deadline,
                         GArray *ranges, GError **error);
