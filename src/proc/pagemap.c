#include "proc/pagemap.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/ranges.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Bits of an entry of /proc/PID/pagemap. */
#define ENTRY_PRESENT (G_GUINT64_CONSTANT(1) << 63)
#define ENTRY_SWAPPED (G_GUINT64_CONSTANT(1) << 62)
#define ENTRY_OF_FILE (G_GUINT64_CONSTANT(1) << 61)
#define ENTRY_EXCLUSIVE (G_GUINT64_CONSTANT(1) << 56)

/* The kernel's PAGEMAP_SCAN, struct pm_scan_arg and struct page_region, which old headers lack. */
typedef struct {
    guint64 size, flags, start, end, walk_end, vec, vec_len, max_pages;
    guint64 category_inverted, category_mask, category_anyof_mask, return_mask;
} ScanArguments;

typedef struct {
    guint64 start, end, categories;
} ScanRegion;

#define SCAN_REQUEST _IOWR('f', 16, ScanArguments)
enum { IS_FILE = 1 << 2, IS_PRESENT = 1 << 3, IS_SWAPPED = 1 << 4, IS_ZERO_PAGE = 1 << 5 };

enum { REGIONS_AT_ONCE = 512, CHUNK_PAGES = 4096 };

struct PmPagemap {
    const PmProcess *process;
    int fd;
    guint64 page;
    gboolean can_scan;
    GHashTable *used_chunks; /* the numbers of those in which a search has found a page */
};

typedef struct {
    PmPagemap *pagemap;
    const PmMapping *mapping;
    gint64 deadline;
    GArray *ranges;
    guint first;       /* the index in `ranges` at which this mapping begins */
    guint64 exclusive; /* the bytes found that are in memory, and that no other process maps */
} Search;

PmPagemap *pm_pagemap_open(const PmProcess *process, GError **error)
{
    int fd = pm_process_open_file(process, "pagemap", O_RDONLY);
    if (fd < 0) {
        pm_fail_errno(error, "cannot open the memory of process %d in /proc", process->pid);
        return NULL;
    }
    ScanArguments nothing = {.size = sizeof nothing};
    PmPagemap *pagemap = g_new(PmPagemap, 1);
    *pagemap = (PmPagemap){process, fd, (guint64)sysconf(_SC_PAGESIZE),
                           ioctl(fd, SCAN_REQUEST, &nothing) == 0, g_hash_table_new(NULL, NULL)};
    return pagemap;
}

void pm_pagemap_close(PmPagemap *pagemap)
{
    pm_close(&pagemap->fd);
    g_hash_table_unref(pagemap->used_chunks);
    g_free(pagemap);
}

static gboolean check_time(const Search *search, GError **error)
{
    return pm_now() < search->deadline ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "the search for pages in use was given up at --max-pause; the process runs on.\n"
                   "Fix: raise --max-pause.");
}

static void add_range(const Search *search, PmRange range)
{
    GArray *ranges = search->ranges;
    if (ranges->len > search->first &&
        g_array_index(ranges, PmRange, ranges->len - 1).end == range.start)
        g_array_index(ranges, PmRange, ranges->len - 1).end = range.end;
    else
        g_array_append_val(ranges, range);
}

/* The kernel passes over address space that has no page tables. */
static gboolean scan(const Search *search, GError **error)
{
    ScanRegion regions[REGIONS_AT_ONCE] = {0};
    guint64 unwanted = IS_ZERO_PAGE | (search->mapping->shared ? 0 : IS_FILE);
    ScanArguments arguments = {.size = sizeof arguments,
                               .start = search->mapping->start,
                               .end = search->mapping->end,
                               .vec = GPOINTER_TO_SIZE(regions),
                               .vec_len = REGIONS_AT_ONCE,
                               .category_inverted = unwanted,
                               .category_mask = unwanted,
                               .category_anyof_mask = IS_PRESENT | IS_SWAPPED};
    while (arguments.start < arguments.end && check_time(search, error)) {
        int count = ioctl(search->pagemap->fd, SCAN_REQUEST, &arguments);
        if (count < 0)
            return pm_fail_errno(error, "cannot list the pages of process %d",
                                 search->pagemap->process->pid);
        for (int i = 0; i < count; i++)
            add_range(search, (PmRange){regions[i].start, regions[i].end});
        /* Some kernels leave `walk_end` behind the regions that they return. */
        arguments.start = count < REGIONS_AT_ONCE ? arguments.end : regions[count - 1].end;
    }
    return arguments.start >= arguments.end;
}

static gboolean read_chunk(Search *search, guint64 chunk, GError **error)
{
    PmPagemap *pagemap = search->pagemap;
    guint64 entries[CHUNK_PAGES], page = pagemap->page;
    guint64 first = MAX(chunk * CHUNK_PAGES, search->mapping->start / page);
    guint64 count = MIN((chunk + 1) * CHUNK_PAGES, search->mapping->end / page) - first;
    if (pread(pagemap->fd, entries, count * sizeof *entries, (off_t)(first * sizeof *entries)) !=
        (gssize)(count * sizeof *entries))
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", pagemap->process->pid);
    gboolean is_used = FALSE;
    for (guint64 i = 0; i < count; i++) {
        if (!(entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED)) ||
            (entries[i] & ENTRY_OF_FILE && !search->mapping->shared))
            continue;
        add_range(search, (PmRange){(first + i) * page, (first + i + 1) * page});
        search->exclusive += entries[i] & ENTRY_PRESENT && entries[i] & ENTRY_EXCLUSIVE ? page : 0;
        is_used = TRUE;
    }
    if (is_used)
        g_hash_table_add(pagemap->used_chunks, GSIZE_TO_POINTER(chunk));
    return check_time(search, error);
}

/* With `only`, it reads just the chunks in that set. */
static gboolean read_chunks(Search *search, GHashTable *only, GError **error)
{
    guint64 size = CHUNK_PAGES * search->pagemap->page;
    for (guint64 chunk = search->mapping->start / size; chunk * size < search->mapping->end;
         chunk++)
        if ((!only || g_hash_table_contains(only, GSIZE_TO_POINTER(chunk))) &&
            !read_chunk(search, chunk, error))
            return FALSE;
    return TRUE;
}

/* An entry does not tell the zero page from one that is shared with a fork, so neither counts. */
static gboolean read_entries(Search *search, const PmMappingUsage *usage, GError **error)
{
    if (usage->swapped == 0 && usage->shared == 0) {
        if (!read_chunks(search, search->pagemap->used_chunks, error))
            return FALSE;
        if (search->exclusive == usage->resident)
            return TRUE;
        g_array_set_size(search->ranges, search->first);
    }
    return read_chunks(search, NULL, error);
}

gboolean pm_pagemap_list(PmPagemap *pagemap, const PmMappingUsage *usage, gint64 deadline,
                         GArray *ranges, GError **error)
{
    Search search = {pagemap, usage->mapping, deadline, ranges, ranges->len};
    if (usage->resident + usage->swapped == 0)
        return TRUE;
    return pagemap->can_scan ? scan(&search, error) : read_entries(&search, usage, error);
}
