#include "corefile/segments.h"

#include "arch/arch.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static gboolean begins_with(const PmCoreSegments *core, const char *magic)
{
    return core->size >= strlen(magic) && memcmp(core->bytes, magic, strlen(magic)) == 0;
}

static gboolean refuse_non_elf(const PmCoreSegments *core, const char *name, GError **error)
{
    static const struct {
        const char *magic, *tool;
    } packers[] = {{"\x1f\x8b", "gzip"},
                   {"\x28\xb5\x2f\xfd", "zstd"},
                   {"\3757zXZ", "xz"},
                   {"\x04\x22M\x18", "lz4"},
                   {"BZh", "bzip2"}};
    for (gsize i = 0; i < G_N_ELEMENTS(packers); i++)
        if (begins_with(core, packers[i].magic))
            return pm_fail(error, PM_ERROR_INVALID,
                           "%s is compressed.\nFix: unpack it with '%s -d'.", name,
                           packers[i].tool);
    if (begins_with(core, "ProblemType:"))
        return pm_fail(
            error, PM_ERROR_INVALID,
            "%s is a report of Apport's.\nFix: run apport-unpack, and give its CoreDump.", name);
    return pm_fail(error, PM_ERROR_INVALID, "%s is not a core file: it has no ELF header", name);
}

/* Fails unless the file has `size` bytes at `offset`. */
static gboolean check_extent(const PmCoreSegments *core, guint64 offset, guint64 size,
                             const char *name, GError **error)
{
    if (size == 0 || (offset <= core->size && size <= core->size - offset))
        return TRUE;
    return pm_fail(error, PM_ERROR_INVALID,
                   "%s is cut short: it ends after %s, and its headers promise more.\n"
                   "Fix: check 'ulimit -c' and the free space where it was written, or copy it "
                   "again.",
                   name, pm_size_text(core->size).text);
}

static gboolean read_header(const PmCoreSegments *core, Elf64_Ehdr *header, const char *name,
                            GError **error)
{
    if (!begins_with(core, ELFMAG))
        return refuse_non_elf(core, name, error);
    if (!check_extent(core, 0, sizeof *header, name, error))
        return FALSE;
    memcpy(header, core->bytes, sizeof *header);
    gboolean is_little_endian = header->e_ident[EI_DATA] == ELFDATA2LSB;
    if (is_little_endian && header->e_type != ET_CORE)
        return pm_fail(error, PM_ERROR_INVALID, "%s is a program or library, not a core file",
                       name);
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return pm_fail(error, PM_ERROR_INVALID,
                       "%s is from a 32-bit program; pmprof reads 64-bit ones", name);
    if (!is_little_endian || header->e_machine != pm_arch.elf_machine)
        return pm_fail(error, PM_ERROR_INVALID, "%s is from %s, and this pmprof reads %s", name,
                       pm_arch_name(is_little_endian ? header->e_machine : EM_NONE),
                       pm_arch_name(pm_arch.elf_machine));
    return header->e_phentsize == sizeof(Elf64_Phdr) ||
           pm_fail(error, PM_ERROR_INVALID, "%s is damaged: it has no table of segments", name);
}

/* A count that does not fit the ELF header is kept in the first section's header. */
static gboolean count_segments(const PmCoreSegments *core, const Elf64_Ehdr *header, guint64 *count,
                               const char *name, GError **error)
{
    Elf64_Shdr first = {.sh_info = header->e_phnum};
    if (header->e_phnum == PN_XNUM && header->e_shoff != 0) {
        if (!check_extent(core, header->e_shoff, sizeof first, name, error))
            return FALSE;
        memcpy(&first, core->bytes + header->e_shoff, sizeof first);
    }
    *count = first.sh_info;
    return check_extent(core, header->e_phoff, *count * sizeof(Elf64_Phdr), name, error);
}

static int compare_addresses(const void *a, const void *b)
{
    return PM_COMPARE(((const Elf64_Phdr *)a)->p_vaddr, ((const Elf64_Phdr *)b)->p_vaddr);
}

static gboolean order_loads(PmCoreSegments *core, const char *name, GError **error)
{
    g_array_sort(core->loads, compare_addresses);
    guint64 end = 0, stored = 0;
    for (guint i = 0; i < core->loads->len; i++) {
        const Elf64_Phdr *load = &g_array_index(core->loads, Elf64_Phdr, i);
        stored += load->p_filesz;
        if (load->p_vaddr < end || load->p_filesz > load->p_memsz || stored > core->size)
            return pm_fail(error, PM_ERROR_INVALID, "%s is damaged: its segments overlap", name);
        if (!g_uint64_checked_add(&end, load->p_vaddr, load->p_memsz) ||
            end > PM_CORE_ADDRESS_LIMIT)
            return pm_fail(error, PM_ERROR_INVALID,
                           "%s is damaged: a segment lies past the end of memory", name);
    }
    return TRUE;
}

static gboolean read_segments(PmCoreSegments *core, const char *name, GError **error)
{
    Elf64_Ehdr header = {0};
    guint64 count;
    if (!read_header(core, &header, name, error) ||
        !count_segments(core, &header, &count, name, error))
        return FALSE;
    for (guint64 i = 0; i < count; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, core->bytes + header.e_phoff + i * sizeof segment, sizeof segment);
        if (!check_extent(core, segment.p_offset, segment.p_filesz, name, error))
            return FALSE;
        if (segment.p_type == PT_LOAD && segment.p_memsz > 0)
            g_array_append_val(core->loads, segment);
        else if (segment.p_type == PT_NOTE && segment.p_filesz > 0)
            g_array_append_val(core->notes, segment);
    }
    return order_loads(core, name, error);
}

static gboolean map_file(PmCoreSegments *core, const char *name, GError **error)
{
    struct stat file;
    if (fstat(core->fd, &file) != 0 || !S_ISREG(file.st_mode))
        return pm_fail(error, PM_ERROR_INVALID, "%s is not a regular file, as a core must be",
                       name);
    if (file.st_size == 0)
        return pm_fail(error, PM_ERROR_INVALID, "%s is empty", name);
    void *bytes = mmap(NULL, (gsize)file.st_size, PROT_READ, MAP_PRIVATE, core->fd, 0);
    if (bytes == MAP_FAILED)
        return pm_fail_errno(error, "cannot map %s", name);
    core->bytes = bytes;
    core->size = (gsize)file.st_size;
    core->modified = file.st_mtim;
    return TRUE;
}

PmCoreSegments *pm_core_segments_open(int fd, const char *name, GError **error)
{
    g_autoptr(PmCoreSegments) core = g_new(PmCoreSegments, 1);
    *core = (PmCoreSegments){.fd = fd,
                             .loads = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr)),
                             .notes = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr))};
    if (!map_file(core, name, error) || !read_segments(core, name, error))
        return NULL;
    return g_steal_pointer(&core);
}

void pm_core_segments_close(PmCoreSegments *segments)
{
    if (segments->bytes)
        munmap((void *)segments->bytes, segments->size);
    pm_close(&segments->fd);
    g_array_unref(segments->loads);
    g_array_unref(segments->notes);
    g_free(segments);
}
