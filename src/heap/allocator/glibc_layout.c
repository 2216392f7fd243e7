#include "heap/allocator/glibc_layout.h"

#include "base/error.h"
#include "heap/allocator/list_cycle.h"

#include <string.h>

enum { WORD = 8, MAX_DATA = 16 << 20, BINS_TO_NEXT = PM_GLIBC_BINS * 2 * WORD + 16 };

static const GElf_Phdr *data_segment(const PmElfFile *file, guint index)
{
    const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, index);
    return segment->p_type == PT_LOAD && segment->p_flags & PF_W ? segment : NULL;
}

/* `mp_` begins with three thresholds of 128 KiB, and the most mmapped chunks, 65536, follows. */
static gsize find_mmap_total_in(const guint8 *data, gsize size)
{
    static const guint64 thresholds[] = {0x20000, 0x20000, 0x20000};
    enum { MAX_CHUNKS = 65536, SEARCHED = 128, TO_TOTAL = 12 };
    const guint8 *start = memmem(data, size, thresholds, sizeof thresholds);
    for (gsize at = sizeof thresholds; start && at < SEARCHED; at += sizeof(guint32)) {
        gsize offset = (gsize)(start - data) + at;
        if (offset + sizeof(guint32) <= size &&
            memcmp(data + offset, &(guint32){MAX_CHUNKS}, sizeof(guint32)) == 0)
            return (gsize)(start - data) + (at + TO_TOTAL + WORD - 1) / WORD * WORD;
    }
    return 0;
}

guint64 pm_glibc_find_mmap_total(const PmModule *libc)
{
    const PmElfFile *file = pm_binary_file(libc->binary);
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = data_segment(file, i);
        gsize size;
        const guint8 *data = segment ? pm_elf_file_at(file, segment->p_vaddr, &size) : NULL;
        gsize offset = data ? find_mmap_total_in(data, MIN(size, MAX_DATA)) : 0;
        if (offset != 0)
            return libc->bias + segment->p_vaddr + offset;
    }
    return 0;
}

typedef struct {
    const PmMemory *memory;
    PmGlibcLayout *layout;
    gboolean met_limit;
} Search;

static gboolean ring_closes(Search *search)
{
    const PmGlibcLayout *layout = search->layout;
    guint64 arena = layout->main_arena;
    for (PmCycle cycle = {0}; cycle.steps < PM_GLIBC_MAX_ARENAS;) {
        if (pm_cycle_closes(&cycle, arena) ||
            !pm_memory_read(search->memory, arena + layout->next, &arena, WORD))
            return FALSE;
        if (arena == layout->main_arena)
            return TRUE;
    }
    search->met_limit = TRUE;
    return FALSE;
}

/* Some versions count an arena's threads just before its size, which is never that small. */
static gboolean locate_system_bytes(const PmMemory *memory, PmGlibcLayout *layout)
{
    enum { PAGE = 4096, LEAST_HEAP = 1 << 16, FIELDS_AFTER_NEXT = 2 };
    guint first = layout->next + FIELDS_AFTER_NEXT * WORD;
    guint64 word[3];
    if (!pm_memory_read(memory, layout->main_arena + first, word, sizeof word))
        return FALSE;
    guint at = word[0] < LEAST_HEAP && (word[0] < PAGE || word[0] % PAGE != 0) ? 1 : 0;
    layout->system_bytes = first + at * WORD;
    return word[at] <= word[at + 1]; /* the size, then its peak */
}

static gboolean try_bins_at(Search *search, guint64 bins)
{
    static const struct {
        guint fastbins, bins;
    } versions[] = {{16, 112} /* 2.27 to 2.42 */, {8, 104} /* before */, {0, 24} /* after */};
    for (gsize i = 0; i < G_N_ELEMENTS(versions); i++) {
        *search->layout = (PmGlibcLayout){
            .main_arena = bins - versions[i].bins,
            .fastbins = versions[i].fastbins,
            .top = versions[i].bins - 2 * WORD,
            .bins = versions[i].bins,
            .next = versions[i].bins + BINS_TO_NEXT,
        };
        if (ring_closes(search) && locate_system_bytes(search->memory, search->layout))
            return TRUE;
    }
    return FALSE;
}

/* An empty bin is two words that point a chunk header before themselves. */
static gboolean is_empty_bin(const guint64 *words, guint64 address)
{
    return words[0] == address - PM_GLIBC_CHUNK_HEADER && words[1] == words[0];
}

static gboolean search_data(Search *search, guint64 start, gsize size)
{
    g_autofree guint64 *words = g_malloc(size);
    gsize count = search->memory->read(search->memory, start, words, size) / WORD;
    enum { MAX_CANDIDATES = 16 };
    for (gsize i = 0, candidates = 0; i + 1 < count && candidates < MAX_CANDIDATES; i++) {
        if (!is_empty_bin(&words[i], start + i * WORD))
            continue;
        candidates++;
        for (gsize bin = 0; bin < PM_GLIBC_BINS && 2 * bin <= i; bin++)
            if (try_bins_at(search, start + (i - 2 * bin) * WORD))
                return TRUE;
    }
    return FALSE;
}

gboolean pm_glibc_find_layout(const PmMemory *memory, const PmModule *libc, PmGlibcLayout *layout,
                              GError **error)
{
    Search search = {memory, layout};
    const PmElfFile *file = pm_binary_file(libc->binary);
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = data_segment(file, i);
        if (segment && search_data(&search, (libc->bias + segment->p_vaddr) / WORD * WORD,
                                   MIN(segment->p_filesz, MAX_DATA)))
            return TRUE;
    }
    if (search.met_limit)
        return pm_fail(
            error, PM_ERROR_LIMIT,
            "malloc has more than the limit of %d arenas, which MALLOC_ARENA_MAX can lower",
            PM_GLIBC_MAX_ARENAS);
    return pm_fail(
        error, PM_ERROR_NOT_FOUND,
        "malloc has never been called, or this glibc has a layout that pmprof does not know");
}
