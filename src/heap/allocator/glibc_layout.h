/* Finds glibc malloc's structures by their contents, with no symbols. */
#pragma once

#include "symbols/space.h"

enum {
    PM_GLIBC_BINS = 127,
    PM_GLIBC_FASTBINS = 10,
    PM_GLIBC_MAX_ARENAS = 4096,
    PM_GLIBC_CHUNK_HEADER = 16, /* a chunk's size is its second word; its links follow that */
};

/* Offsets in `struct malloc_state`, which differ between versions. */
typedef struct {
    guint64 main_arena;
    guint fastbins; /* 0 if this version has none */
    guint top, bins, next, system_bytes;
} PmGlibcLayout;

/* From 2.32 on, a link in a fastbin or a thread's cache is XORed with its own address, shifted. */
static inline guint64 pm_glibc_unmask(guint64 link, guint64 address, gboolean is_masked)
{
    return is_masked ? link ^ address >> 12 : link;
}

/* The address of the total of mmapped chunks; 0 if `libc` has no malloc parameters. */
guint64 pm_glibc_find_mmap_total(const PmModule *libc);

/* PM_ERROR_NOT_FOUND: the layout is not a known one, or malloc has never been called. */
gboolean pm_glibc_find_layout(const PmMemory *memory, const PmModule *libc, PmGlibcLayout *layout,
                              GError **error);
