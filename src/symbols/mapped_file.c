#include "symbols/mapped_file.h"

#include "base/file.h"
#include "proc/root.h"
#include "symbols/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_NOTES = 4096, MAX_NEIGHBOURS = 4, HUGE_PAGE = 2 << 20 };

/* A mapping, and the flags that its segment must have. */
typedef struct {
    const PmProcess *process;
    const PmMaps *maps;
    const PmMapping *mapping;
    guint flags;
} Wanted;

static guint count_segments_in_place(const PmElfFile *file, const Wanted *wanted, guint64 bias)
{
    guint count = 0;
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        const PmMapping *at = pm_maps_find(wanted->maps, bias + segment->p_vaddr);
        count += segment->p_type == PT_LOAD && at && at->inode == wanted->mapping->inode &&
                 at->offset + (bias + segment->p_vaddr - at->start) == segment->p_offset;
    }
    return count;
}

/* Segments can share a page of the file. The right one puts the others where they are mapped. */
static gboolean find_bias(const PmElfFile *file, const Wanted *wanted, guint64 *bias)
{
    enum { MAX_CANDIDATES = 32 };
    const PmMapping *mapping = wanted->mapping;
    guint best = 0, candidates = 0;
    for (guint i = 0; i < file->segments->len && candidates < MAX_CANDIDATES; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_type != PT_LOAD || (segment->p_flags & wanted->flags) != wanted->flags ||
            mapping->offset >= segment->p_offset + segment->p_filesz ||
            segment->p_offset >= mapping->offset + (mapping->end - mapping->start))
            continue;
        guint64 tried = mapping->start - mapping->offset - (segment->p_vaddr - segment->p_offset);
        guint count = count_segments_in_place(file, wanted, tried);
        if (candidates++ == 0 || count > best) {
            best = count;
            *bias = tried;
        }
    }
    return candidates > 0;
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

static PmElfFile *open_remembered(const Wanted *wanted, guint64 *bias)
{
    const PmOfflineProcess *offline = wanted->process->offline;
    g_autoptr(PmElfFile) file = pm_elf_file_open(offline->open_mapped(offline, wanted->mapping));
    return file && find_bias(file, wanted, bias) ? g_steal_pointer(&file) : NULL;
}

static PmElfFile *open_live(const Wanted *wanted, guint64 *bias)
{
    static int (*const routes[])(const PmProcess *, const PmMapping *) = {
        open_executable, open_through_map_files, open_by_path};
    for (gsize i = 0; i < G_N_ELEMENTS(routes) && wanted->mapping->inode != 0; i++) {
        g_autoptr(PmElfFile) file = pm_elf_file_open(routes[i](wanted->process, wanted->mapping));
        if (file && find_bias(file, wanted, bias) && matches_memory(wanted->process, file, *bias))
            return g_steal_pointer(&file);
    }
    return NULL;
}

static PmElfFile *open_file(const Wanted *wanted, guint64 *bias)
{
    return (wanted->process->offline ? open_remembered : open_live)(wanted, bias);
}

/* Whether the mapping is where the file's code belongs, and has that code, breakpoints aside. */
static gboolean holds_code_of(const Wanted *wanted, const PmElfFile *file, guint64 bias)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        guint64 from = MAX(wanted->mapping->start, bias + segment->p_vaddr);
        guint64 to = MIN(wanted->mapping->end, bias + segment->p_vaddr + segment->p_filesz);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || from >= to)
            continue;
        guint8 actual[4096];
        gsize size, same = 0;
        const guint8 *expected = pm_elf_file_at(file, from - bias, &size);
        size = MIN(MIN(size, to - from), sizeof actual);
        if (!expected || !pm_memory_read(&wanted->process->memory, from, actual, size))
            return FALSE;
        for (gsize j = 0; j < size; j++)
            same += actual[j] == expected[j];
        return same >= size - size / 16;
    }
    return FALSE;
}

/* The nearest mapping of another file, downward or upward, with no wide gap before it. */
static const PmMapping *find_neighbour(const Wanted *wanted, int direction)
{
    const GArray *mappings = wanted->maps->mappings;
    const PmMapping *all = (const PmMapping *)mappings->data, *at = wanted->mapping;
    const PmMapping *last = direction < 0 ? all : all + mappings->len - 1;
    for (int i = 0; i < MAX_NEIGHBOURS && at != last; i++) {
        const PmMapping *lower = direction < 0 ? at - 1 : at;
        if (lower[1].start - lower->end > 2 * HUGE_PAGE)
            break;
        at += direction;
        if (at->readable && at->inode != 0 && at->inode != wanted->mapping->inode)
            return at;
    }
    return NULL;
}

/* No part of the program's file need be mapped any more. */
static PmElfFile *open_moved_program(const Wanted *wanted, PmPlacement *placement)
{
    const PmProcess *process = wanted->process;
    if (process->offline || pm_maps_find(wanted->maps, process->entry_point) != wanted->mapping)
        return NULL;
    pm_autofd int handle = pm_process_open_file(process, "exe", O_PATH);
    g_autoptr(PmElfFile) file = pm_elf_file_open(pm_reopen_regular(handle));
    GElf_Ehdr header;
    if (!file || !gelf_getehdr(file->elf, &header))
        return NULL;
    *placement = (PmPlacement){process->entry_point - header.e_entry, process->program};
    return holds_code_of(wanted, file, placement->bias) ? g_steal_pointer(&file) : NULL;
}

/* To get huge pages, a program copies its code to other memory, and maps that in its place. */
static PmElfFile *open_moved(const Wanted *wanted, PmPlacement *placement)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        Wanted rest = {wanted->process, wanted->maps, find_neighbour(wanted, direction)};
        g_autoptr(PmElfFile) file = rest.mapping ? open_file(&rest, &placement->bias) : NULL;
        if (file && holds_code_of(wanted, file, placement->bias)) {
            placement->path = rest.mapping->path;
            return g_steal_pointer(&file);
        }
    }
    return open_moved_program(wanted, placement);
}

/* A core mostly leaves code out, and may keep just the first page of it. */
static gboolean is_code_in_memory(const PmProcess *process, const PmMapping *mapping)
{
    guint8 last;
    return !process->offline ||
           pm_memory_read(&process->memory, mapping->end - 1, &last, sizeof last);
}

static PmElfFile *open_image(const Wanted *wanted, guint64 *bias)
{
    if (!is_code_in_memory(wanted->process, wanted->mapping))
        return NULL;
    g_autoptr(PmElfFile) image =
        pm_elf_file_open(pm_image_assemble(wanted->process, wanted->maps, wanted->mapping));
    if (!image || !find_bias(image, wanted, bias))
        return NULL;
    image->dynamic_bias = *bias;
    return g_steal_pointer(&image);
}

PmElfFile *pm_mapped_file_open(const PmProcess *process, const PmMaps *maps,
                               const PmMapping *mapping, PmPlacement *placement)
{
    Wanted wanted = {process, maps, mapping, PF_X};
    guint64 *bias = &placement->bias;
    placement->path = mapping->path;
    if (g_str_equal(mapping->path, "[vdso]"))
        return open_file(&wanted, bias) ?: open_image(&wanted, bias);
    /* An unlinked file may be a copy of the first segment alone, which passes for ELF. */
    gboolean is_named = pm_mapping_has_named_file(mapping);
    PmElfFile *file = is_named ? open_file(&wanted, bias) : NULL;
    if (file || (file = open_moved(&wanted, placement)))
        return file;
    *placement = (PmPlacement){.path = mapping->path};
    if (mapping->inode == 0)
        return NULL;
    return (is_named ? NULL : open_file(&wanted, bias)) ?: open_image(&wanted, bias);
}

/* The address of the build ID, or else of the index of functions; 0 if there is neither. */
static guint64 find_distinctive_bytes(const PmElfFile *file)
{
    static const char type_and_owner[] = {NT_GNU_BUILD_ID, 0, 0, 0, 'G', 'N', 'U', 0};
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        gsize size = 0;
        const guint8 *notes =
            segment->p_type == PT_NOTE ? pm_elf_file_at(file, segment->p_vaddr, &size) : NULL;
        size = MIN(MIN(size, segment->p_filesz), MAX_NOTES);
        const guint8 *id =
            notes ? memmem(notes, size, type_and_owner, sizeof type_and_owner) : NULL;
        if (id)
            return segment->p_vaddr + (guint64)(id - notes);
    }
    const GElf_Phdr *index = pm_elf_file_segment(file, PT_GNU_EH_FRAME);
    return index ? index->p_vaddr : 0;
}

/* Without a build ID, only this tells that the file was written over. */
static gint64 modification_time(const PmElfFile *file)
{
    struct stat status;
    if (file->build_id || fstat(file->fd, &status) != 0)
        return 0;
    return (gint64)((guint64)status.st_mtim.tv_sec * 1000000000 + (guint64)status.st_mtim.tv_nsec);
}

void pm_fingerprint_take(const PmElfFile *file, guint64 bias, PmFingerprint *print)
{
    guint64 address = find_distinctive_bytes(file);
    gsize size = 0;
    const guint8 *bytes = address != 0 ? pm_elf_file_at(file, address, &size) : NULL;
    *print =
        (PmFingerprint){bias + address, MIN(size, sizeof print->bytes), modification_time(file)};
    if (bytes)
        memcpy(print->bytes, bytes, print->size);
}

gboolean pm_fingerprint_holds(const PmFingerprint *print, const PmProcess *process,
                              const PmElfFile *file)
{
    guint8 now[sizeof print->bytes];
    return process->offline ||
           (print->modified == modification_time(file) &&
            (print->size == 0 ||
             !pm_memory_read(&process->memory, print->address, now, print->size) ||
             memcmp(now, print->bytes, print->size) == 0));
}
