#include "corefile/sparse.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "capture/core_header.h"
#include "corefile/description.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

/* The bits of /proc/PID/pagemap for a page in memory and one in swap. */
#define PAGE_TOUCHED (G_GUINT64_CONSTANT(3) << 62)

enum { PAGES_AT_ONCE = 256 };

typedef struct {
    const PmProcess *process;
    int core, memory, pagemap;
    guint64 page;
    guint8 *buffer;
    gint64 deadline;
} Copier;

static gboolean has_content(const PmUsage *usage)
{
    return usage->is_dumped && usage->mapping->readable;
}

/* A page of a file can have content that this mapping has not touched. */
static gboolean is_zero_until_touched(const PmMapping *mapping)
{
    return mapping->inode == 0 && !g_str_equal(mapping->path, "[vdso]");
}

guint64 pm_sparse_core_bytes(const PmSmaps *smaps)
{
    guint64 bytes = 0;
    for (guint i = 0; i < smaps->usages->len; i++) {
        const PmUsage *usage = &g_array_index(smaps->usages, PmUsage, i);
        if (has_content(usage))
            bytes += is_zero_until_touched(usage->mapping)
                         ? usage->resident + usage->swapped
                         : usage->mapping->end - usage->mapping->start;
    }
    return bytes;
}

static gboolean write_at(int fd, guint64 offset, const void *bytes, gsize size, GError **error)
{
    return (lseek(fd, (off_t)offset, SEEK_SET) >= 0 && pm_write_all(fd, bytes, size)) ||
           pm_fail_errno(error, "cannot write the core");
}

/* A guard page, or one past the end of a mapped file, cannot be read and stays zero. */
static gboolean copy_run(const Copier *copier, const Elf64_Phdr *load, guint64 from, guint64 size,
                         GError **error)
{
    for (guint64 at = from, end = from + size; at < end;) {
        gssize got = pread(copier->memory, copier->buffer, end - at, (off_t)(load->p_vaddr + at));
        if (got > 0 &&
            !write_at(copier->core, load->p_offset + at, copier->buffer, (gsize)got, error))
            return FALSE;
        at += got > 0 ? (guint64)got : copier->page;
    }
    return TRUE;
}

static gboolean copy_touched(const Copier *copier, const Elf64_Phdr *load, guint64 from,
                             guint64 size, GError **error)
{
    guint64 entries[PAGES_AT_ONCE], page = copier->page, count = size / page;
    if (pread(copier->pagemap, entries, count * sizeof *entries,
              (off_t)((load->p_vaddr + from) / page * sizeof *entries)) !=
        (gssize)(count * sizeof *entries))
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", copier->process->pid);
    for (guint64 first = 0, end = 0; first < count; first = ++end) {
        while (end < count && entries[end] & PAGE_TOUCHED)
            end++;
        if (end > first &&
            !copy_run(copier, load, from + first * page, (end - first) * page, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean copy_mapping(const Copier *copier, const PmMapping *mapping, const Elf64_Phdr *load,
                             GError **error)
{
    for (guint64 from = 0; from < load->p_filesz; from += PAGES_AT_ONCE * copier->page) {
        guint64 size = MIN(load->p_filesz - from, PAGES_AT_ONCE * copier->page);
        if (pm_now() >= copier->deadline)
            return pm_fail(error, PM_ERROR_LIMIT,
                           "the core was given up at --max-pause; the process runs on.\n"
                           "Fix: raise --max-pause, or write to a faster disk.");
        if (!(is_zero_until_touched(mapping) ? copy_touched : copy_run)(copier, load, from, size,
                                                                        error))
            return FALSE;
    }
    return TRUE;
}

static Elf64_Phdr describe_load(const PmUsage *usage, guint64 offset, guint64 page)
{
    const PmMapping *mapping = usage->mapping;
    return (Elf64_Phdr){
        .p_type = PT_LOAD,
        .p_flags = (mapping->readable ? PF_R : 0) | (mapping->writable ? PF_W : 0) |
                   (mapping->executable ? PF_X : 0),
        .p_offset = (offset + page - 1) / page * page,
        .p_vaddr = mapping->start,
        .p_filesz = has_content(usage) ? mapping->end - mapping->start : 0,
        .p_memsz = mapping->end - mapping->start,
        .p_align = page,
    };
}

static gboolean write_all_parts(const Copier *copier, const PmSmaps *smaps, const GArray *threads,
                                GError **error)
{
    g_autoptr(GByteArray) notes = pm_core_describe(copier->process, smaps->maps, threads);
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    gsize table_size = (smaps->usages->len + 1) * sizeof(Elf64_Phdr);
    Elf64_Phdr segment = {
        .p_type = PT_NOTE, .p_offset = sizeof(PmCoreHeader) + table_size, .p_filesz = notes->len};
    g_array_append_val(segments, segment);
    if (!write_at(copier->core, segment.p_offset, notes->data, notes->len, error))
        return FALSE;
    guint64 end = segment.p_offset + segment.p_filesz;
    for (guint i = 0; i < smaps->usages->len; i++) {
        const PmUsage *usage = &g_array_index(smaps->usages, PmUsage, i);
        segment = describe_load(usage, end, copier->page);
        end = segment.p_offset + segment.p_filesz;
        g_array_append_val(segments, segment);
        if (!copy_mapping(copier, usage->mapping, &segment, error))
            return FALSE;
    }
    PmCoreHeader header = pm_core_header(segments->len);
    return write_at(copier->core, 0, &header, sizeof header, error) &&
           write_at(copier->core, sizeof header, segments->data, table_size, error) &&
           (ftruncate(copier->core, (off_t)end) == 0 ||
            pm_fail_errno(error, "cannot write the core"));
}

gboolean pm_sparse_core_write(const PmProcess *process, const GArray *threads, int fd,
                              gint64 deadline, GError **error)
{
    pm_autofd int memory = pm_process_open_file(process, "mem", O_RDONLY);
    pm_autofd int pagemap = pm_process_open_file(process, "pagemap", O_RDONLY);
    if (memory < 0 || pagemap < 0)
        return pm_fail_errno(error, "cannot open the memory of process %d in /proc", process->pid);
    guint64 page = (guint64)sysconf(_SC_PAGESIZE);
    g_autofree guint8 *buffer = g_malloc(PAGES_AT_ONCE * page);
    g_auto(PmSmaps) smaps = {0};
    return pm_smaps_read(process, &smaps, error) &&
           write_all_parts(&(Copier){process, fd, memory, pagemap, page, buffer, deadline}, &smaps,
                           threads, error);
}
