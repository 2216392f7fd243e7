#include "runtime/hotspot/page_cache.h"

#include <string.h>

static guint fetch(PmPageCache *cache, guint64 start)
{
    for (guint i = 0; i < MIN(cache->count, PM_CACHED_PAGES); i++)
        if (cache->starts[i] == start)
            return i;
    guint i = cache->count++ % PM_CACHED_PAGES;
    cache->starts[i] = start;
    cache->sizes[i] =
        cache->source->read(cache->source, start, cache->pages[i], PM_CACHED_PAGE_BYTES);
    return i;
}

static gsize read_cached(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    PmPageCache *cache = (PmPageCache *)memory;
    gsize done = 0;
    while (done < size) {
        gsize offset = (address + done) % PM_CACHED_PAGE_BYTES;
        guint page = fetch(cache, address + done - offset);
        if (offset >= cache->sizes[page])
            break;
        gsize part = MIN(size - done, cache->sizes[page] - offset);
        memcpy((guint8 *)buffer + done, cache->pages[page] + offset, part);
        done += part;
    }
    return done;
}

const PmMemory *pm_page_cache_init(PmPageCache *cache, const PmMemory *source)
{
    cache->memory.read = read_cached;
    cache->source = source;
    cache->count = 0;
    return &cache->memory;
}
