#include "corefile/page_writer.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "proc/headroom.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* For the estimate of what goes straight to the file. It is that of a virtual machine's disk. */
#define FILE_BYTES_A_SECOND 500e6

enum { PIECE = 1 << 20, LEAST_HOLE = 64 << 10, LEAST_SLACK = 4 << 20, HEADROOM_SHARE = 4 };

struct PmPageWriter {
    const PmProcess *process;
    int core, memory;
    guint64 page;
    guint8 *buffer; /* `capacity` bytes, and a piece for what goes straight to the file */
    guint64 capacity;
};

/* A part of a run. */
typedef struct {
    const PmCoreRun *run;
    guint64 from, size; /* within the run */
    guint64 position;   /* among the bytes of all runs */
} Piece;

/* Steps through the runs from a zeroed piece. */
static gboolean next_piece(const GArray *runs, Piece *piece)
{
    const PmCoreRun *first = (const PmCoreRun *)runs->data;
    piece->from += piece->size;
    piece->position += piece->size;
    if (!piece->run || piece->run->range.start + piece->from == piece->run->range.end) {
        piece->run = piece->run ? piece->run + 1 : first;
        piece->from = 0;
    }
    if (runs->len == 0 || piece->run == first + runs->len)
        return FALSE;
    piece->size = MIN(PIECE, piece->run->range.end - piece->run->range.start - piece->from);
    return TRUE;
}

static gboolean is_buffered(const PmPageWriter *copier, const Piece *piece)
{
    return piece->position + piece->size <= copier->capacity;
}

/* Where the address space or the commit limit is short, it makes do with less. */
static gboolean allocate(PmPageWriter *copier, guint64 wanted, GError **error)
{
    for (copier->capacity = wanted;; copier->capacity /= 2) {
        void *bytes = mmap(NULL, copier->capacity + PIECE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (bytes != MAP_FAILED) {
            madvise(bytes, copier->capacity + PIECE, MADV_HUGEPAGE);
            copier->buffer = memset(bytes, 0, copier->capacity + PIECE);
            return TRUE;
        }
        if (copier->capacity == 0)
            return pm_fail_errno(error, "cannot allocate a buffer for the core");
    }
}

PmPageWriter *pm_page_writer_open(const PmProcess *process, int core, guint64 bytes, GError **error)
{
    pm_volunteer_for_oom();
    PmPageWriter *copier = g_new(PmPageWriter, 1);
    *copier = (PmPageWriter){process, core, pm_process_open_file(process, "mem", O_RDONLY),
                             (guint64)sysconf(_SC_PAGESIZE)};
    guint64 wanted = bytes + MAX(bytes / 16, LEAST_SLACK),
            share = pm_headroom_bytes() / HEADROOM_SHARE;
    if (copier->memory < 0)
        pm_fail_errno(error, "cannot open the memory of process %d in /proc", process->pid);
    else if (allocate(copier, MIN(wanted, share), error))
        return copier;
    pm_page_writer_close(copier);
    return NULL;
}

void pm_page_writer_close(PmPageWriter *copier)
{
    if (copier->buffer)
        munmap(copier->buffer, copier->capacity + PIECE);
    pm_close(&copier->memory);
    g_free(copier);
}

/*
 * process_vm_readv is faster than /proc/PID/mem, but it pins pages, and pinning one that is shared
 * with a fork gives the process a copy of its own. Nor can it read what is PROT_NONE.
 */
static gssize read_some(const PmPageWriter *copier, const PmCoreRun *run, guint64 address,
                        guint8 *to, gsize size)
{
    const PmMemory *memory = &copier->process->memory;
    const PmMapping *mapping = run->mapping;
    gssize got = 0;
    if (run->fd >= 0)
        got = pread(run->fd, to, size, (off_t)(mapping->offset + (address - mapping->start)));
    else if (run->is_exclusive && mapping->readable)
        got = (gssize)memory->read(memory, address, to, size);
    return got > 0 ? got : pread(copier->memory, to, size, (off_t)address);
}

/* A guard page, or one past the end of a mapped file, cannot be read and becomes zeros. */
static void read_piece(const PmPageWriter *copier, const Piece *piece, guint8 *to)
{
    guint64 start = piece->run->range.start + piece->from;
    for (guint64 at = 0; at < piece->size;) {
        gssize got = read_some(copier, piece->run, start + at, to + at, piece->size - at);
        guint64 step = got > 0 ? (guint64)got : copier->page - at % copier->page;
        if (got <= 0)
            memset(to + at, 0, step);
        at += step;
    }
}

static gboolean is_zero(const guint8 *bytes, gsize size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static gboolean write_piece(const PmPageWriter *copier, const Piece *piece, const guint8 *bytes,
                            GError **error)
{
    for (guint64 start = 0, end = 0; start < piece->size; start = end += LEAST_HOLE) {
        while (end < piece->size && !is_zero(bytes + end, MIN(LEAST_HOLE, piece->size - end)))
            end = MIN(end + LEAST_HOLE, piece->size);
        if (end > start && !pm_write_at(copier->core, piece->run->offset + piece->from + start,
                                        bytes + start, end - start))
            return pm_fail_errno(error, "cannot write the core");
    }
    return TRUE;
}

gint64 pm_page_writer_estimate(PmPageWriter *copier, const GArray *runs)
{
    gint64 start = pm_now();
    guint64 unbuffered = 0;
    for (Piece piece = {0}; next_piece(runs, &piece);) {
        if (is_buffered(copier, &piece))
            read_piece(copier, &piece, copier->buffer + piece.position);
        else
            unbuffered += piece.size;
    }
    gint64 taken = pm_now() - start;
    return taken + taken / 4 + (gint64)((double)unbuffered / FILE_BYTES_A_SECOND * PM_SECOND);
}

gboolean pm_page_writer_copy(PmPageWriter *copier, const GArray *runs, gint64 deadline,
                             GError **error)
{
    for (Piece piece = {0}; next_piece(runs, &piece);) {
        if (pm_now() >= deadline)
            return pm_fail(error, PM_ERROR_LIMIT,
                           "the core was given up at --max-pause; the process runs on.\n"
                           "Fix: raise --max-pause.");
        gboolean fits = is_buffered(copier, &piece);
        guint8 *bytes = copier->buffer + (fits ? piece.position : copier->capacity);
        read_piece(copier, &piece, bytes);
        if (!fits && !write_piece(copier, &piece, bytes, error))
            return FALSE;
    }
    return TRUE;
}

gboolean pm_page_writer_flush(const PmPageWriter *copier, const GArray *runs, GError **error)
{
    for (Piece piece = {0}; next_piece(runs, &piece) && is_buffered(copier, &piece);) {
        pm_progress_step("Writing the core", piece.position, copier->capacity);
        if (!write_piece(copier, &piece, copier->buffer + piece.position, error))
            return FALSE;
    }
    return TRUE;
}
