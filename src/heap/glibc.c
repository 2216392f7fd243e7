/*
 * The free bytes are the top chunk and all chunks on the free lists; the rest is in use. The lists
 * change under the reader, so a sum counts only if every link agreed with its way back, and the
 * arena was unlocked and the same before and after.
 */
#include "heap/glibc.h"

#include "heap/glibc_layout.h"

#include <string.h>

enum { WORD = 8, ARENA_WORDS = 280, TRIES = 3, SIZE_FLAGS = 7, MIN_CHUNK = 32, ALIGNMENT = 16 };

typedef struct {
    const PmMemory *memory;
    PmGlibcLayout layout;
    guint budget;
} Reader;

typedef struct {
    guint64 word[ARENA_WORDS];
} Arena;

typedef struct {
    guint64 size, forward, back;
} Chunk;

static gboolean read_arena(const Reader *reader, guint64 address, Arena *arena)
{
    *arena = (Arena){0};
    return pm_memory_read(reader->memory, address, arena, reader->layout.system_bytes + WORD);
}

static gboolean read_chunk(Reader *reader, guint64 address, Chunk *chunk)
{
    if (reader->budget == 0 || address % ALIGNMENT != 0)
        return FALSE;
    reader->budget--;
    if (!pm_memory_read(reader->memory, address + WORD, chunk, sizeof *chunk))
        return FALSE;
    chunk->size &= ~(guint64)SIZE_FLAGS;
    return TRUE;
}

/* From 2.32 on, a fastbin's links are XORed with their own address, shifted. */
static gboolean sum_fastbin(Reader *reader, guint64 at, guint64 size, gboolean masked, guint64 *sum)
{
    enum { MASK_SHIFT = 12 };
    guint64 total = 0;
    for (Chunk chunk; at != 0; total += size) {
        if (!read_chunk(reader, at, &chunk) || chunk.size != size)
            return FALSE;
        at = chunk.forward ^ (masked ? (at + PM_GLIBC_CHUNK_HEADER) >> MASK_SHIFT : 0);
    }
    *sum += total;
    return TRUE;
}

static gboolean sum_bin(Reader *reader, guint64 head, const guint64 ends[2], guint64 *sum)
{
    guint64 previous = head;
    Chunk chunk;
    for (guint64 at = ends[0]; at != head; previous = at, at = chunk.forward) {
        if (!read_chunk(reader, at, &chunk) || chunk.back != previous || chunk.size < MIN_CHUNK)
            return FALSE;
        *sum += chunk.size;
    }
    return previous == ends[1];
}

static gboolean sum_top(const Reader *reader, const Arena *arena, guint64 *sum)
{
    guint64 size = 0;
    /* Until an arena has memory, its top is a stand-in. */
    if (arena->word[reader->layout.system_bytes / WORD] != 0 &&
        !pm_memory_read(reader->memory, arena->word[reader->layout.top / WORD] + WORD, &size, WORD))
        return FALSE;
    *sum += size & ~(guint64)SIZE_FLAGS;
    return TRUE;
}

static gboolean sum_free(Reader *reader, guint64 address, const Arena *arena, guint64 *sum)
{
    const PmGlibcLayout *layout = &reader->layout;
    *sum = 0;
    for (guint i = 0; layout->fastbins != 0 && i < PM_GLIBC_FASTBINS; i++) {
        guint64 first = arena->word[layout->fastbins / WORD + i], size = MIN_CHUNK + i * ALIGNMENT;
        if (!sum_fastbin(reader, first, size, TRUE, sum) &&
            !sum_fastbin(reader, first, size, FALSE, sum))
            return FALSE;
    }
    for (guint i = 0; i < PM_GLIBC_BINS; i++) {
        guint offset = layout->bins + i * 2 * WORD;
        if (!sum_bin(reader, address + offset - PM_GLIBC_CHUNK_HEADER, &arena->word[offset / WORD],
                     sum))
            return FALSE;
    }
    return sum_top(reader, arena, sum);
}

/* Leaves the arena as last read in `*arena`. */
static gboolean read_free_bytes(Reader *reader, guint64 address, Arena *arena, guint64 *bytes)
{
    for (int i = 0; i < TRIES && reader->budget > 0; i++) {
        Arena before = *arena;
        gboolean is_locked = (guint32)before.word[0] != 0;
        gboolean summed = !is_locked && sum_free(reader, address, &before, bytes);
        if (!read_arena(reader, address, arena)) {
            *arena = before;
            return FALSE;
        }
        if (summed && memcmp(arena, &before, sizeof before) == 0 &&
            *bytes <= before.word[reader->layout.system_bytes / WORD])
            return TRUE;
    }
    return FALSE;
}

typedef struct {
    guint64 arenas, held, free;
    gboolean free_is_known;
} Totals;

static gboolean sum_arenas(Reader *reader, Totals *totals)
{
    *totals = (Totals){.free_is_known = TRUE};
    guint64 address = reader->layout.main_arena;
    do {
        Arena arena;
        guint64 free_bytes = 0;
        if (++totals->arenas > PM_GLIBC_MAX_ARENAS || !read_arena(reader, address, &arena))
            return FALSE;
        totals->free_is_known =
            totals->free_is_known && read_free_bytes(reader, address, &arena, &free_bytes);
        totals->free += free_bytes;
        totals->held += arena.word[reader->layout.system_bytes / WORD];
        address = arena.word[reader->layout.next / WORD];
    } while (address != reader->layout.main_arena);
    return TRUE;
}

gboolean pm_glibc_read(const PmMemory *memory, const PmModule *libc, PmHeap *heap)
{
    Reader reader = {.memory = memory, .budget = PM_GLIBC_CHUNK_BUDGET};
    Totals totals;
    guint64 mmapped, mmap_total = pm_glibc_find_mmap_total(libc);
    if (mmap_total == 0 || !pm_glibc_find_layout(memory, libc, &reader.layout) ||
        !sum_arenas(&reader, &totals) || !pm_memory_read(memory, mmap_total, &mmapped, WORD) ||
        (totals.held | mmapped) > G_MAXINT64 / 2)
        return FALSE;
    heap->figure[PM_HEAP_ARENAS] = (gint64)totals.arenas;
    heap->figure[PM_HEAP_SYSTEM] = (gint64)(totals.held + mmapped);
    heap->figure[PM_HEAP_MMAPPED] = (gint64)mmapped;
    if (totals.free_is_known) {
        heap->figure[PM_HEAP_IN_USE] = (gint64)(totals.held + mmapped - totals.free);
        heap->figure[PM_HEAP_FREE] = (gint64)totals.free;
    }
    return TRUE;
}
