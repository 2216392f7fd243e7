/*
 * Each mapping has a sparse twin here. Pages that the process never touched are not read, since
 * that would make the kernel build page tables for them.
 */
#include "memory/page_copier.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/units.h"
#include "proc/pagemap.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PIECE = 1 << 20,
    SMALL_FILE = 16 << 20, /* a binary's data is copied whole, touched or not */
};

typedef struct {
    PmRange range;
    gboolean is_exclusive; /* not shared with a fork */
} Run;

struct PmPageCopier {
    const PmProcess *process;
    PmMemorySnapshot *snapshot;
    PmPagemap *pagemap;
    int memory;
    guint64 page, bytes;
    GArray *runs;
    gboolean includes_shared;
};

PmPageCopier *pm_page_copier_open(const PmProcess *process, PmMemorySnapshot *snapshot,
                                  GError **error)
{
    g_autoptr(PmPageCopier) copier = g_new(PmPageCopier, 1);
    *copier = (PmPageCopier){process, snapshot, .page = (guint64)sysconf(_SC_PAGESIZE),
                             .runs = g_array_new(FALSE, FALSE, sizeof(Run))};
    if ((copier->memory = pm_process_open_file(process, "mem", O_RDONLY)) < 0)
        pm_fail_errno(error, "cannot open the memory of process %d in /proc", process->pid);
    else if ((copier->pagemap = pm_pagemap_open(process, error)))
        return g_steal_pointer(&copier);
    return NULL;
}

void pm_page_copier_close(PmPageCopier *copier)
{
    g_clear_pointer(&copier->pagemap, pm_pagemap_close);
    pm_close(&copier->memory);
    g_array_unref(copier->runs);
    g_free(copier);
}

static gboolean scan_mapping(PmPageCopier *copier, const PmMappingUsage *usage, gint64 deadline,
                             GError **error)
{
    const PmMapping *mapping = usage->mapping;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(PmRange));
    /* Reading a hole in shared memory would fill it, at the process's cost. */
    gboolean is_whole =
        mapping->inode != 0 && !mapping->shared && mapping->end - mapping->start <= SMALL_FILE;
    if (is_whole)
        g_array_append_vals(ranges, &(PmRange){mapping->start, mapping->end}, 1);
    else if (!pm_pagemap_list(copier->pagemap, usage, deadline, ranges, error))
        return FALSE;
    for (guint i = 0; i < ranges->len; i++) {
        Run run = {g_array_index(ranges, PmRange, i), !is_whole && usage->shared == 0};
        copier->bytes += run.range.end - run.range.start;
        g_array_append_val(copier->runs, run);
    }
    return TRUE;
}

void pm_page_copier_include_shared(PmPageCopier *copier, gboolean is_included)
{
    copier->includes_shared = is_included;
}

/* Returns whether to copy it. The page tables do not show what shared memory has in swap. */
static gboolean note_shared(const PmPageCopier *copier, const PmMappingUsage *usage)
{
    guint64 left_out = usage->swapped + (copier->includes_shared ? 0 : usage->resident);
    g_hash_table_insert(copier->snapshot->uncopied, GSIZE_TO_POINTER(usage->mapping->start),
                        GSIZE_TO_POINTER(left_out));
    copier->snapshot->lacks_data |= left_out > 0;
    return copier->includes_shared;
}

gboolean pm_page_copier_scan(PmPageCopier *copier, gint64 deadline, GError **error)
{
    g_auto(PmSmaps) smaps = {0};
    if (!pm_smaps_read(copier->process, &smaps, NULL) || smaps.usages->len == 0)
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", copier->process->pid);
    g_clear_pointer(&copier->snapshot->maps, pm_maps_destroy);
    const PmMaps *maps = copier->snapshot->maps = g_steal_pointer(&smaps.maps);
    g_array_set_size(copier->runs, 0);
    copier->bytes = 0;
    copier->snapshot->lacks_data = FALSE;
    g_hash_table_remove_all(copier->snapshot->uncopied);
    for (guint i = 0; i < smaps.usages->len; i++) {
        const PmMappingUsage *usage = &g_array_index(smaps.usages, PmMappingUsage, i);
        gboolean is_wanted =
            pm_mapping_is_data(maps, usage->mapping) ||
            (pm_mapping_is_shared_memory(usage->mapping) && note_shared(copier, usage));
        if (is_wanted && !scan_mapping(copier, usage, deadline, error))
            return FALSE;
    }
    return TRUE;
}

guint64 pm_page_copier_bytes(const PmPageCopier *copier)
{
    return copier->bytes;
}

/*
 * process_vm_readv is the faster, but it pins pages, and pinning one that is shared with a fork
 * gives the process a copy of its own. Returns how far it got, past a page that cannot be read.
 */
static guint64 read_piece(const PmPageCopier *copier, const Run *run, guint64 at, guint8 *to)
{
    const PmMemory *memory = &copier->process->memory;
    gsize size = MIN(PIECE, run->range.end - at);
    gssize got = run->is_exclusive ? (gssize)memory->read(memory, at, to, size)
                                   : pread(copier->memory, to, size, (off_t)at);
    return got > 0 ? (guint64)got : copier->page;
}

gint64 pm_page_copier_guess_time(PmPageCopier *copier)
{
    enum { SAMPLES = 16 };
    g_autofree guint8 *scratch = memset(g_malloc(PIECE), 1, PIECE);
    double best = 0;
    guint64 passed = 0, next = 0;
    for (guint i = 0; i < copier->runs->len; i++) {
        const Run *run = &g_array_index(copier->runs, Run, i);
        guint64 size = run->range.end - run->range.start;
        for (; next < passed + size; next += MAX(copier->bytes / SAMPLES, copier->page)) {
            gint64 start = pm_now();
            guint64 got = read_piece(copier, run, run->range.start + next - passed, scratch);
            best = MAX(best, (double)got / (double)MAX(pm_now() - start, 1));
        }
        passed += size;
    }
    return best > 0 ? (gint64)((double)copier->bytes / best) : 0;
}

/* `at` is NULL for anywhere. */
static guint8 *map_zeros(guint8 *at, gsize size)
{
    guint8 *bytes = mmap(at, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
    return bytes != MAP_FAILED ? bytes : NULL;
}

/*
 * What is left at `from` stays mapped, or its address could be given out again. Many kernels refuse
 * a source that was itself put together by moves, and have by then unmapped `to`.
 */
static gboolean move_pages(guint8 *from, guint8 *to, gsize size)
{
    return mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to) == to ||
           map_zeros(to, size);
}

/* The pages of earlier twins move over, so that they are not faulted in again during a stop. */
static guint8 *make_twin(GArray *earlier, PmRange range, gboolean is_dense)
{
    PmArea *old = (PmArea *)pm_ranges_at_or_after(earlier, range.start);
    if (old && old->range.start == range.start && old->range.end == range.end)
        return g_steal_pointer(&old->bytes);
    guint8 *bytes = map_zeros(NULL, range.end - range.start);
    if (!bytes)
        return NULL;
    for (; old && old < (PmArea *)earlier->data + earlier->len && old->range.start < range.end;
         old++) {
        guint64 start = MAX(old->range.start, range.start), end = MIN(old->range.end, range.end);
        if (!move_pages(old->bytes + (start - old->range.start), bytes + (start - range.start),
                        end - start)) {
            pm_area_unmap(&(PmArea){range, bytes});
            return NULL;
        }
    }
    madvise(bytes, range.end - range.start, is_dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return bytes;
}

static gboolean lay_out(PmPageCopier *copier, GError **error)
{
    PmMemorySnapshot *snapshot = copier->snapshot;
    g_autoptr(GArray) earlier = snapshot->areas;
    snapshot->areas = g_array_new(FALSE, FALSE, sizeof(PmArea));
    g_array_set_clear_func(snapshot->areas, pm_area_unmap);
    g_array_set_size(snapshot->used, 0);
    for (guint i = 0; i < copier->runs->len;) {
        const Run *runs = (const Run *)copier->runs->data;
        const PmMapping *mapping = pm_maps_find(snapshot->maps, runs[i].range.start);
        guint64 used = 0;
        for (; i < copier->runs->len && runs[i].range.start < mapping->end; i++) {
            used += runs[i].range.end - runs[i].range.start;
            g_array_append_val(snapshot->used, runs[i].range);
        }
        PmRange range = {mapping->start, mapping->end};
        PmArea area = {range,
                       make_twin(earlier, range, used > (range.end - range.start) / 16 * 15)};
        if (!area.bytes)
            return pm_fail_errno(error, "cannot reserve %s for the copy",
                                 pm_size_text(range.end - range.start).text);
        g_array_append_val(snapshot->areas, area);
    }
    return TRUE;
}

gboolean pm_page_copier_copy(PmPageCopier *copier, const char *step, gint64 deadline,
                             GError **error)
{
    if (!lay_out(copier, error))
        return FALSE;
    guint64 done = 0;
    for (guint i = 0; i < copier->runs->len; i++) {
        const Run *run = &g_array_index(copier->runs, Run, i);
        guint64 size = run->range.end - run->range.start;
        guint8 *twin = (guint8 *)pm_memory_snapshot_at(copier->snapshot, run->range.start, size);
        for (guint64 at = 0; at < size;) {
            at += read_piece(copier, run, run->range.start + at, twin + at);
            if (step)
                pm_progress_step(step, done + at, copier->bytes);
            if (pm_now() >= deadline)
                return pm_fail(error, PM_ERROR_LIMIT,
                               "the copy was slower than estimated, and was given up at "
                               "--max-pause; the process runs on.\nFix: raise --max-pause.");
        }
        done += size;
    }
    return TRUE;
}

void pm_page_copier_tidy(const PmPageCopier *copier)
{
    const PmMemorySnapshot *snapshot = copier->snapshot;
    for (guint i = 0; i < snapshot->areas->len; i++) {
        const PmArea *area = &g_array_index(snapshot->areas, PmArea, i);
        PmRange rest = area->range, used;
        for (guint64 gap = rest.start; gap < rest.end; gap = used.end) {
            if (!pm_memory_snapshot_next_used(snapshot, &rest, &used))
                used = (PmRange){rest.end, rest.end};
            madvise(area->bytes + (gap - area->range.start), used.start - gap, MADV_DONTNEED);
        }
    }
}
