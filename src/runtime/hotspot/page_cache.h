/* Turns many small reads into a few. It never reads a page again, so keep it only briefly. */
#pragma once

#include "proc/memory.h"

enum { PM_CACHED_PAGE_BYTES = 4096, PM_CACHED_PAGES = 16 };

typedef struct {
    PmMemory memory;
    const PmMemory *source;
    guint count; /* of the pages that were ever read */
    guint64 starts[PM_CACHED_PAGES];
    gsize sizes[PM_CACHED_PAGES];
    guint8 pages[PM_CACHED_PAGES][PM_CACHED_PAGE_BYTES];
} PmPageCache;

/* Returns the memory to read from. */
const PmMemory *pm_page_cache_init(PmPageCache *cache, const PmMemory *source);
