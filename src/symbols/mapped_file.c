#include "symbols/mapped_file.h"

#include "base/file.h"
#include "proc/root.h"
#include "symbols/image.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_NOTES = 4096 };

static gboolean find_bias(const PmElfFile *file, const PmMapping *mapping, guint64 *bias)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            mapping->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < mapping->offset + (mapping->end - mapping->start)) {
            *bias = mapping->start - mapping->offset - (segment->p_vaddr - segment->p_offset);
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean is_loaded(const PmProcess *process, const PmElfFile *file, guint64 bias,
                          const GElf_Phdr *segment, gsize limit)
{
    gsize size;
    const guint8 *expected = pm_elf_file_at(file, segment->p_vaddr, &size);
    size = MIN(MIN(size, segment->p_filesz), limit);
    guint8 actual[MAX_NOTES];
    return !expected || (pm_memory_read(&process->memory, bias + segment->p_vaddr, actual, size) &&
                         memcmp(actual, expected, size) == 0);
}

/* Device numbers disagree on overlayfs, so compare contents: the headers and the build ID. */
static gboolean matches_memory(const PmProcess *process, const PmElfFile *file, guint64 bias)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        gboolean has_header = segment->p_type == PT_LOAD && segment->p_offset == 0;
        /* Stripping or patching a file's path changes only what follows e_entry and e_phoff. */
        if ((has_header &&
             !is_loaded(process, file, bias, segment, offsetof(Elf64_Ehdr, e_shoff))) ||
            (segment->p_type == PT_NOTE && !is_loaded(process, file, bias, segment, MAX_NOTES)))
            return FALSE;
    }
    return TRUE;
}

static int open_through_map_files(const PmProcess *process, const PmMapping *mapping)
{
    char path[80];
    g_snprintf(path, sizeof path,
               "/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
               process->reader, mapping->start, mapping->end);
    pm_autofd int handle = open(path, O_PATH | O_CLOEXEC);
    return pm_reopen_regular(handle);
}

static int open_executable(const PmProcess *process, const PmMapping *mapping)
{
    if (!g_str_equal(mapping->path, process->program))
        return -1;
    pm_autofd int handle = pm_process_open_file(process, "exe", O_PATH);
    return pm_reopen_regular(handle);
}

static int open_by_path(const PmProcess *process, const PmMapping *mapping)
{
    return mapping->deleted ? -1 : pm_root_open(process, mapping->path);
}

static PmElfFile *open_remembered(const PmProcess *process, const PmMapping *mapping, guint64 *bias)
{
    g_autoptr(PmElfFile) file =
        pm_elf_file_open(process->offline->open_mapped(process->offline, mapping));
    return file && find_bias(file, mapping, bias) ? g_steal_pointer(&file) : NULL;
}

static PmElfFile *open_live(const PmProcess *process, const PmMapping *mapping, guint64 *bias)
{
    static int (*const routes[])(const PmProcess *, const PmMapping *) = {
        open_executable, open_through_map_files, open_by_path};
    for (gsize i = 0; i < G_N_ELEMENTS(routes) && mapping->inode != 0; i++) {
        g_autoptr(PmElfFile) file = pm_elf_file_open(routes[i](process, mapping));
        if (file && find_bias(file, mapping, bias) && matches_memory(process, file, *bias))
            return g_steal_pointer(&file);
    }
    return NULL;
}

/* A core mostly leaves code out, and may keep just the first page of it. */
static gboolean is_code_in_memory(const PmProcess *process, const PmMapping *mapping)
{
    guint8 last;
    return !process->offline ||
           pm_memory_read(&process->memory, mapping->end - 1, &last, sizeof last);
}

PmElfFile *pm_mapped_file_open(const PmProcess *process, const PmMaps *maps,
                               const PmMapping *mapping, guint64 *bias)
{
    PmElfFile *file = (process->offline ? open_remembered : open_live)(process, mapping, bias);
    if (file || (mapping->inode == 0 && !g_str_equal(mapping->path, "[vdso]")) ||
        !is_code_in_memory(process, mapping))
        return file;
    g_autoptr(PmElfFile) image = pm_elf_file_open(pm_image_assemble(process, maps, mapping));
    return image && find_bias(image, mapping, bias) ? g_steal_pointer(&image) : NULL;
}
