#include "corefile/areas.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096 };

typedef struct {
    const PmCoreSegments *core;
    PmMemorySnapshot *snapshot;
    GArray *joined; /* PmArea */
    PmRange data;   /* the run of data in the file that was found last */
} Reader;

/* Whole pages, since GDB does not align segments with the file's blocks. */
static void mark_used(GArray *used, const Elf64_Phdr *load, PmRange area, guint64 from, guint64 to)
{
    PmRange range = {load->p_vaddr + from / PAGE * PAGE,
                     load->p_vaddr + MIN((to + PAGE - 1) / PAGE * PAGE, load->p_filesz)};
    PmRange *last = used->len > 0 ? &g_array_index(used, PmRange, used->len - 1) : NULL;
    if (last && last->start >= area.start && last->end >= range.start)
        last->end = range.end;
    else
        g_array_append_val(used, range);
}

static void skip_holes(Reader *reader, const Elf64_Phdr *load, PmRange area)
{
    int fd = reader->core->fd;
    PmRange *data = &reader->data;
    guint64 end = load->p_offset + load->p_filesz;
    for (guint64 at = load->p_offset; at < end; at = data->end) {
        if (at < data->start || at >= data->end) {
            off_t start = lseek(fd, (off_t)at, SEEK_DATA);
            if (start < 0 && errno == ENXIO)
                return;
            off_t hole = start < 0 ? -1 : lseek(fd, start, SEEK_HOLE);
            *data = hole > start ? (PmRange){(guint64)start, (guint64)hole} : (PmRange){at, end};
        }
        if (data->start >= end)
            return;
        mark_used(reader->snapshot->used, load, area, MAX(at, data->start) - load->p_offset,
                  MIN(data->end, end) - load->p_offset);
    }
}

static void add_area(Reader *reader, PmArea area, const Elf64_Phdr *loads, guint count)
{
    g_array_append_val(reader->snapshot->areas, area);
    for (guint i = 0; i < count; i++)
        skip_holes(reader, &loads[i], area.range);
}

/* How many segments from `loads` on make up a mapping that lacks its long gaps; else 0. */
static guint count_parts(const PmMapping *mapping, const Elf64_Phdr *loads, guint left)
{
    guint64 page = (guint64)sysconf(_SC_PAGESIZE);
    if (pm_mapping_has_named_file(mapping) || loads->p_filesz >= mapping->end - mapping->start)
        return 0;
    guint64 end = mapping->start;
    guint count = 0;
    for (; count < left && end < mapping->end; end += loads[count++].p_memsz) {
        const Elf64_Phdr *load = &loads[count];
        if (load->p_vaddr != end || load->p_filesz == 0 ||
            (load->p_vaddr | load->p_offset | load->p_filesz) % page != 0)
            return 0;
    }
    return end == mapping->end ? count : 0;
}

/* Maps the segments over zeros, since an object may reach across a gap. */
static gboolean join(Reader *reader, const PmMapping *mapping, const Elf64_Phdr *loads, guint count)
{
    PmArea area = {{mapping->start, mapping->end},
                   mmap(NULL, mapping->end - mapping->start, PROT_READ,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)};
    if (area.bytes == MAP_FAILED)
        return FALSE;
    for (const Elf64_Phdr *load = loads; load < loads + count; load++) {
        if (mmap(area.bytes + (load->p_vaddr - mapping->start), load->p_filesz, PROT_READ,
                 MAP_PRIVATE | MAP_FIXED, reader->core->fd, (off_t)load->p_offset) == MAP_FAILED) {
            pm_area_unmap(&area);
            return FALSE;
        }
    }
    g_array_append_val(reader->joined, area);
    add_area(reader, area, loads, count);
    return TRUE;
}

/* Returns how many segments it has taken. */
static guint add_next(Reader *reader, const PmMaps *maps, const Elf64_Phdr *load, guint left)
{
    const PmMapping *mapping = maps ? pm_maps_find(maps, load->p_vaddr) : NULL;
    guint count = mapping ? count_parts(mapping, load, left) : 0;
    if (count > 0 && join(reader, mapping, load, count))
        return count;
    if (load->p_filesz > 0)
        add_area(reader,
                 (PmArea){{load->p_vaddr, load->p_vaddr + load->p_filesz},
                          (guint8 *)reader->core->bytes + load->p_offset},
                 load, 1);
    return 1;
}

GArray *pm_core_areas_add(const PmCoreSegments *core, const PmMaps *maps,
                          PmMemorySnapshot *snapshot)
{
    Reader reader = {core, snapshot, g_array_new(FALSE, FALSE, sizeof(PmArea))};
    g_array_set_clear_func(reader.joined, pm_area_unmap);
    for (guint i = 0; i < core->loads->len;)
        i += add_next(&reader, maps, &g_array_index(core->loads, Elf64_Phdr, i),
                      core->loads->len - i);
    return reader.joined;
}
