/*
 * A chunk is its predecessor's size, its own size with flags, and the block. It is free if the next
 * one says so. An arena's chunks lie end to end up to its top; a large block has a mapping of its
 * own.
 */
#include "heap/census/glibc_blocks.h"

#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "heap/allocator/list_cycle.h"
#include "heap/census/glibc_caches.h"

enum { WORD = 8, HEADER = PM_GLIBC_CHUNK_HEADER, MIN_CHUNK = 32, PAGE = 4096 };
enum { PREVIOUS_IN_USE = 1, IS_MMAPPED = 2, SIZE_FLAGS = 7 };
enum { IS_HUGE = 1 }; /* in the first word of a mapping of its own */

/* In 2.43, realloc can leave malloc's total of the mappings 16 bytes too high. */
enum { MOST_DRIFT = 64 << 10 };

typedef struct {
    PmRange range;
    guint64 first;     /* the first chunk; or for a mapping of its own, the block */
    guint64 top;       /* 0 in a heap that has filled up, and ends with a fence */
    guint64 block_end; /* 0 unless it is a mapping of its own */
} Segment;

static guint64 align_up(guint64 address, guint64 alignment)
{
    return (address + alignment - 1) & ~(alignment - 1);
}

static gboolean fail_at(guint64 address, GError **error)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   "the heap is damaged at 0x%lx, or was in the middle of a change", address);
}

static gboolean add_main_segment(const PmGlibcWalk *walk, GArray *segments, GError **error)
{
    enum { FLAGS_AT = 4, NONCONTIGUOUS = 2 };
    guint64 arena = walk->layout.main_arena, top = pm_glibc_word(walk, arena + walk->layout.top);
    guint64 size = pm_glibc_word(walk, arena + walk->layout.system_bytes);
    guint64 end = top + (pm_glibc_word(walk, top + WORD) & ~(guint64)SIZE_FLAGS);
    if (size == 0)
        return TRUE;
    if (pm_glibc_word(walk, arena + FLAGS_AT) & NONCONTIGUOUS)
        return pm_fail(error, PM_ERROR_FAILED,
                       "malloc could not grow its heap with brk, so its pieces cannot be found");
    g_array_append_val(segments, ((Segment){{end - size, end}, align_up(end - size, HEADER), top}));
    return (size <= end && size < PM_MAX_OBJECT_BYTES && end >= top) || fail_at(top, error);
}

/* Each heap begins with its arena, the heap before it, and its size. The first holds the arena. */
static gboolean add_heaps(const PmGlibcWalk *walk, guint64 arena, GArray *segments, GError **error)
{
    PmCycle cycle = {0};
    guint64 top = pm_glibc_word(walk, arena + walk->layout.top),
            header = arena % PM_GLIBC_HEAP_BYTES;
    for (guint64 heap = top - top % PM_GLIBC_HEAP_BYTES; heap != 0; top = 0) {
        guint64 size = pm_glibc_word(walk, heap + 2 * WORD);
        if (pm_glibc_word(walk, heap) != arena || size > PM_GLIBC_HEAP_BYTES || size < PAGE ||
            pm_cycle_closes(&cycle, heap))
            return fail_at(heap, error);
        guint64 own = heap + header == arena ? pm_glibc_arena_bytes(&walk->layout) : 0;
        g_array_append_val(
            segments, ((Segment){{heap, heap + size}, align_up(heap + header + own, HEADER), top}));
        heap = pm_glibc_word(walk, heap + WORD);
    }
    return TRUE;
}

static gboolean add_arenas(const PmGlibcWalk *walk, GArray *segments, GError **error)
{
    guint64 arena = walk->layout.main_arena;
    PmCycle cycle = {0};
    do {
        if (walk->arenas->len == PM_GLIBC_MAX_ARENAS || pm_cycle_closes(&cycle, arena) ||
            !pm_memory_snapshot_at(walk->snapshot, arena, WORD))
            return fail_at(arena, error);
        if (walk->graph->pause > 0 && (guint32)pm_glibc_word(walk, arena) != 0)
            return pm_fail(error, PM_ERROR_UNAVAILABLE, "a thread was in the middle of malloc");
        if (!(walk->arenas->len == 0 ? add_main_segment(walk, segments, error)
                                     : add_heaps(walk, arena, segments, error)))
            return FALSE;
        g_array_append_val(walk->arenas, arena);
        arena = pm_glibc_word(walk, arena + walk->layout.next);
    } while (arena != walk->layout.main_arena);
    return TRUE;
}

/* From 2.43 on, the size leaves out the mapping's last 16 bytes, of which the block has half. */
static gboolean read_mmapped_header(guint64 start, guint64 chunk, guint64 lead, guint64 field,
                                    Segment *segment)
{
    guint64 size = field - IS_MMAPPED, tail = -(chunk + size) % PAGE;
    if ((lead & ~(guint64)IS_HUGE) != chunk - start || size < PAGE - HEADER ||
        size >= PM_MAX_OBJECT_BYTES || (tail != 0 && tail != HEADER))
        return FALSE;
    *segment = (Segment){
        {start, chunk + size + tail}, chunk + HEADER, .block_end = chunk + size + tail / 2};
    return TRUE;
}

/* memalign leaves a second header before the aligned block, and only that one is kept up. */
static gboolean read_mmapped(const PmGlibcWalk *walk, const guint8 *page, guint64 start,
                             Segment *segment)
{
    if (!read_mmapped_header(start, start, pm_word_at(page), pm_word_at(page + WORD), segment))
        return FALSE;
    guint64 size = segment->range.end - start;
    /* Past the first page it can be in any, since realloc moves the mapping. Zeros lie before it.
     */
    for (guint64 offset = MIN_CHUNK; offset < size; offset += MIN(offset, PAGE)) {
        guint64 chunk = start + offset - HEADER, lead = pm_glibc_word(walk, chunk);
        if (lead != 0) {
            read_mmapped_header(start, chunk, lead, pm_glibc_word(walk, chunk + WORD), segment);
            break;
        }
    }
    const PmMapping *last = pm_maps_find(walk->snapshot->maps, segment->range.end - 1);
    return segment->block_end > segment->first && last && last->inode == 0 &&
           segment->range.end - start <= pm_glibc_word(walk, walk->mmap_total);
}

/* Other data can look like a header. malloc's own total exposes one such. */
static guint64 drop_impostor(GArray *found, guint64 total, guint64 expected)
{
    guint matches = 0, match = 0;
    for (guint i = 0; i < found->len; i++) {
        const PmRange *range = &g_array_index(found, Segment, i).range;
        if (range->end - range->start == align_up(total - expected, PAGE)) {
            matches++;
            match = i;
        }
    }
    if (matches == 1)
        g_array_remove_index(found, match);
    return matches == 1 ? expected : total;
}

static guint64 add_mmapped(const PmGlibcWalk *walk, GArray *segments)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Segment));
    guint64 total = 0;
    PmRange rest = {0, G_MAXUINT64}, used;
    for (const guint8 *bytes;
         (bytes = pm_memory_snapshot_next_used(walk->snapshot, &rest, &used));) {
        const PmMapping *mapping = pm_maps_find(walk->snapshot->maps, used.start);
        for (guint64 at = align_up(used.start, PAGE);
             mapping && mapping->inode == 0 && at + HEADER <= used.end;) {
            Segment own;
            const Segment *taken = pm_ranges_find(segments, at);
            if (!taken && read_mmapped(walk, bytes + (at - used.start), at, &own)) {
                g_array_append_val(found, own);
                total += own.range.end - at;
                taken = &own;
            }
            at = MAX(taken ? align_up(taken->range.end, PAGE) : 0, at + PAGE);
            rest.start = MAX(rest.start, at);
        }
    }
    total = drop_impostor(found, total, pm_glibc_word(walk, walk->mmap_total));
    pm_ranges_sort(g_array_append_vals(segments, found->data, found->len));
    return total;
}

/* madvise and mprotect can split a heap into several mappings, and so areas. */
typedef struct {
    const PmMemorySnapshot *snapshot;
    const PmArea *area;
} Cursor;

static inline const guint8 *header_at(Cursor *cursor, guint64 chunk)
{
    if (!cursor->area || chunk + HEADER > cursor->area->range.end)
        cursor->area = pm_ranges_find(cursor->snapshot->areas, chunk);
    return cursor->area && chunk + HEADER <= cursor->area->range.end
               ? cursor->area->bytes + (chunk - cursor->area->range.start)
               : NULL;
}

static gboolean walk_chunks(const PmGlibcWalk *walk, const Segment *segment, GError **error)
{
    Cursor cursor = {walk->snapshot};
    guint64 at = segment->first, end = segment->range.end;
    const guint8 *header = at < end && end - at >= HEADER ? header_at(&cursor, at) : NULL;
    while (header && at != segment->top) {
        guint64 field = pm_word_at(header + WORD), size = field & ~(guint64)SIZE_FLAGS;
        if (segment->top == 0 && at + size + HEADER == end)
            return TRUE;
        if (size == HEADER && segment->top != 0)
            return pm_fail(error, PM_ERROR_FAILED,
                           "the program calls sbrk itself, so malloc's heap cannot be followed");
        if (size < MIN_CHUNK || size % HEADER != 0 || field & IS_MMAPPED ||
            size > end - at - HEADER || !(header = header_at(&cursor, at + size)))
            break;
        gboolean is_in_use = (pm_word_at(header + WORD) & PREVIOUS_IN_USE) != 0;
        if (!is_in_use && pm_word_at(header) != size)
            break;
        if (is_in_use && !pm_graph_add(walk->graph, at + HEADER, size - WORD, 0, error))
            return FALSE;
        at += size;
    }
    return at == segment->top || fail_at(at + HEADER, error);
}

static gboolean walk_segments(const PmGlibcWalk *walk, const GArray *segments, GError **error)
{
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        pm_progress_step("Listing blocks", i, segments->len);
        if (i > 0 && segment->range.start < segment[-1].range.end)
            return fail_at(segment->range.start, error);
        if (!(segment->block_end ? pm_graph_add(walk->graph, segment->first,
                                                segment->block_end - segment->first, 0, error)
                                 : walk_chunks(walk, segment, error)))
            return FALSE;
        /* A heap that has shrunk keeps its old pages. */
        PmRange owned = segment->range;
        const PmMapping *last = pm_maps_find(walk->snapshot->maps, owned.end - 1);
        if (!segment->block_end && owned.start % PM_GLIBC_HEAP_BYTES == 0 && last)
            owned.end = MAX(owned.end, MIN(last->end, owned.start + PM_GLIBC_HEAP_BYTES));
        g_array_append_val(walk->owned, owned);
    }
    return TRUE;
}

gboolean pm_glibc_list_blocks(const PmGlibcWalk *walk, GError **error)
{
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    g_array_set_size(walk->graph->objects, 0);
    g_array_set_size(walk->arenas, 0);
    g_array_set_size(walk->owned, 0);
    guint64 main_arena = walk->layout.main_arena;
    g_array_append_val(walk->owned,
                       ((PmRange){main_arena, main_arena + pm_glibc_arena_bytes(&walk->layout)}));
    if (!add_arenas(walk, segments, error))
        return FALSE;
    pm_ranges_sort(segments);
    guint64 mmapped = add_mmapped(walk, segments), expected = pm_glibc_word(walk, walk->mmap_total);
    if (!walk_segments(walk, segments, error) || !pm_glibc_drop_cached(walk, error))
        return FALSE;
    if (mmapped > expected || expected - mmapped > MOST_DRIFT)
        pm_log("the blocks with mappings of their own add up to %s, but malloc counts %s",
               pm_size_text(mmapped).text, pm_size_text(expected).text);
    return TRUE;
}
