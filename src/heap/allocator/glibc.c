/*
 * The free bytes are the top chunk and all chunks on the free lists; the rest is in use. The lists
 * change under the reader, so a sum counts only if every link agreed with its way back, and the
 * arena was unlocked and the same before and after.
 */
#include "base/error.h"
#include "base/log.h"
#include "gdb/arenas.h"
#include "heap/allocator/allocator.h"
#include "heap/allocator/glibc_layout.h"
#include "heap/allocator/list_cycle.h"

#include <string.h>

enum { WORD = 8, ARENA_WORDS = 280, SIZE_FLAGS = 7, MIN_CHUNK = 32, ALIGNMENT = 16 };
enum { TRIES = 3, PATIENT_TRIES = 20 };

/* The most free chunks that one reading follows. */
enum { CAPTURE_CHUNKS = 200000, STATS_CHUNKS = 10000000 };

/* More than an address space holds, and little enough for all arenas to add up. */
#define MAX_BYTES (G_GUINT64_CONSTANT(1) << 50)

typedef struct {
    const PmMemory *memory;
    PmGlibcLayout layout;
    guint budget;
    int tries;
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
    return pm_memory_read(reader->memory, address, arena, reader->layout.system_bytes + WORD) &&
           arena->word[reader->layout.system_bytes / WORD] <= MAX_BYTES;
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

/* Fails once the holes exceed the arena. */
static gboolean add_hole(PmArenaStats *sum, guint64 size)
{
    if (size > (guint64)(sum->system_bytes - sum->free_bytes))
        return FALSE;
    sum->free_bytes += (gint64)size;
    sum->holes++;
    sum->largest_hole_bytes = MAX(sum->largest_hole_bytes, (gint64)size);
    return TRUE;
}

static gboolean sum_fastbin(Reader *reader, guint64 at, guint64 size, gboolean masked,
                            PmArenaStats *sum)
{
    PmCycle cycle = {0};
    PmArenaStats total = *sum;
    for (Chunk chunk; at != 0;) {
        if (pm_cycle_closes(&cycle, at) || !read_chunk(reader, at, &chunk) || chunk.size != size ||
            !add_hole(&total, size))
            return FALSE;
        at = pm_glibc_unmask(chunk.forward, at + PM_GLIBC_CHUNK_HEADER, masked);
    }
    *sum = total;
    return TRUE;
}

static gboolean sum_bin(Reader *reader, guint64 head, const guint64 ends[2], PmArenaStats *sum)
{
    guint64 previous = head;
    Chunk chunk;
    for (guint64 at = ends[0]; at != head; previous = at, at = chunk.forward) {
        if (!read_chunk(reader, at, &chunk) || chunk.back != previous || chunk.size < MIN_CHUNK ||
            !add_hole(sum, chunk.size))
            return FALSE;
    }
    return previous == ends[1];
}

static gboolean sum_top(const Reader *reader, const Arena *arena, PmArenaStats *sum)
{
    guint64 size = 0;
    /* Until an arena has memory, its top is a stand-in. */
    if (sum->system_bytes != 0 &&
        !pm_memory_read(reader->memory, arena->word[reader->layout.top / WORD] + WORD, &size, WORD))
        return FALSE;
    size &= ~(guint64)SIZE_FLAGS;
    if (size > (guint64)(sum->system_bytes - sum->free_bytes))
        return FALSE;
    sum->top_bytes = (gint64)size;
    sum->free_bytes += sum->top_bytes;
    return TRUE;
}

static gboolean sum_free(Reader *reader, guint64 address, const Arena *arena, PmArenaStats *sum)
{
    const PmGlibcLayout *layout = &reader->layout;
    *sum = (PmArenaStats){address, (gint64)arena->word[layout->system_bytes / WORD]};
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
static gboolean read_free_bytes(Reader *reader, guint64 address, Arena *arena, PmArenaStats *sum)
{
    for (int i = 0; i < reader->tries && reader->budget > 0; i++) {
        Arena before = *arena;
        gboolean is_locked = (guint32)before.word[0] != 0;
        gboolean summed = !is_locked && sum_free(reader, address, &before, sum);
        if (!read_arena(reader, address, arena)) {
            *arena = before;
            return FALSE;
        }
        if (summed && memcmp(arena, &before, sizeof before) == 0)
            return TRUE;
    }
    return FALSE;
}

typedef struct {
    gint64 arenas, unread, held, free;
} Totals;

/* Without a list to fill, one arena that cannot be read makes the others' free bytes useless. */
static gboolean sum_arenas(Reader *reader, GArray *list, Totals *totals)
{
    *totals = (Totals){0};
    guint64 address = reader->layout.main_arena;
    do {
        Arena arena;
        PmArenaStats sum;
        if (++totals->arenas > PM_GLIBC_MAX_ARENAS || !read_arena(reader, address, &arena))
            return FALSE;
        if ((totals->unread > 0 && !list) || !read_free_bytes(reader, address, &arena, &sum)) {
            sum = (PmArenaStats){address,    (gint64)arena.word[reader->layout.system_bytes / WORD],
                                 PM_UNKNOWN, PM_UNKNOWN,
                                 PM_UNKNOWN, PM_UNKNOWN};
            totals->unread++;
        }
        totals->free += sum.free_bytes;
        totals->held += sum.system_bytes;
        if (list)
            g_array_append_val(list, sum);
        address = arena.word[reader->layout.next / WORD];
    } while (address != reader->layout.main_arena);
    return TRUE;
}

/*
 * Sets the figures that could be read consistently, as mallinfo2 would give them, and the arenas
 * if they are wanted. It follows at most `budget` free chunks. The error says what is missing.
 */
static gboolean read_directly(const PmMemory *memory, const PmModule *libc, guint budget,
                              PmHeapStats *stats, GError **error)
{
    Reader reader = {memory, .budget = budget, .tries = stats->arenas ? PATIENT_TRIES : TRIES};
    Totals totals;
    guint64 mmapped, mmap_total = pm_glibc_find_mmap_total(libc);
    g_autoptr(GError) problem = NULL;
    if (mmap_total == 0 || !pm_glibc_find_layout(memory, libc, &reader.layout, &problem) ||
        !sum_arenas(&reader, stats->arenas, &totals) ||
        !pm_memory_read(memory, mmap_total, &mmapped, WORD) || mmapped > MAX_BYTES) {
        if (stats->arenas)
            g_array_set_size(stats->arenas, 0);
        if (problem && problem->code == PM_ERROR_LIMIT)
            return pm_fail(error, PM_ERROR_LIMIT, "glibc's totals: %s", problem->message);
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "glibc's totals: malloc has never been called, its layout is unknown, or a "
                       "core lacks its memory");
    }
    gint64 *figure = stats->heap.figure;
    figure[PM_HEAP_ARENAS] = totals.arenas;
    figure[PM_HEAP_SYSTEM] = totals.held + (gint64)mmapped;
    figure[PM_HEAP_MMAPPED] = (gint64)mmapped;
    if (totals.unread > 0 && reader.budget == 0)
        return pm_fail(error, PM_ERROR_LIMIT,
                       "the bytes in use and free: pmprof gave up after %u free chunks", budget);
    if (totals.unread > 0)
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "the bytes in use and free: %ld of the arenas kept changing, or were locked "
                       "or corrupt; 'pmprof-heap types' counts a busy heap in one short pause",
                       totals.unread);
    figure[PM_HEAP_IN_USE] = figure[PM_HEAP_SYSTEM] - totals.free;
    figure[PM_HEAP_FREE] = totals.free;
    return TRUE;
}

static gboolean read_memory(const PmSamplerSettings *settings, PmSpace *space, const PmModule *libc,
                            PmHeapStats *stats, GError **error)
{
    const PmProcess *process = pm_space_process(space);
    gboolean is_automatic = settings->heap_reader == PM_HEAP_READER_AUTO;
    guint budget = stats->arenas ? STATS_CHUNKS : CAPTURE_CHUNKS;
    if (is_automatic) {
        gboolean is_whole = read_directly(&process->memory, libc, budget, stats, error);
        if (stats->heap.figure[PM_HEAP_SYSTEM] >= 0 || settings->engine == PM_ENGINE_NATIVE ||
            stats->arenas)
            return is_whole;
    }
    g_autoptr(GError) problem = NULL;
    if (!pm_gdb_read_arenas(&settings->gdb, space, libc, &stats->heap, &problem) && !is_automatic)
        pm_log_once("no arena totals for process %d: %s", process->pid, problem->message);
    return !is_automatic;
}

static gboolean is_in_libc(const PmModule *libc, gboolean is_shared)
{
    const char *path = libc->mapping.path;
    return is_shared ? g_str_has_suffix(path, ".so.6") || strstr(path, "/libc-2.")
                     : pm_glibc_find_mmap_total(libc) != 0;
}

const PmAllocator pm_glibc_allocator = {"glibc", .is_in_libc = is_in_libc,
                                        .read_memory = read_memory, .has_census = TRUE};
