#include "symbols/image.h"

#include "base/file.h"
#include "base/log.h"
#include "proc/memory_reservation.h"
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_IMAGE = 512 << 20, MAX_SIBLINGS = 16 };

static gboolean copy_mapping(const PmProcess *process, const PmMapping *mapping, int image)
{
    guint8 block[65536];
    guint64 size = mapping->end - mapping->start;
    if (mapping->offset + size > MAX_IMAGE || lseek(image, (off_t)mapping->offset, SEEK_SET) < 0)
        return FALSE;
    if (!pm_reserve(PM_MEMORY_ESSENTIAL, size)) {
        pm_log_once(PM_NO_HEADROOM " to copy %s from its process, so its frames have no names",
                    mapping->path);
        return FALSE;
    }
    for (guint64 done = 0, got = 1; done < size && got > 0; done += got) {
        got = process->memory.read(&process->memory, mapping->start + done, block,
                                   MIN(sizeof block, size - done));
        if (!pm_write_all(image, block, got))
            return FALSE;
    }
    return TRUE;
}

static gboolean set_sections(int image, const Elf64_Shdr *sections, guint16 count)
{
    Elf64_Ehdr header;
    off_t end = lseek(image, 0, SEEK_END);
    if (pread(image, &header, sizeof header, 0) != sizeof header ||
        !pm_write_all(image, sections, count * sizeof *sections))
        return FALSE;
    header.e_shoff = count > 0 ? (guint64)end : 0;
    header.e_shnum = count;
    header.e_shstrndx = 0;
    return pwrite(image, &header, sizeof header, 0) == sizeof header;
}

/* The file offsets of the tables that the dynamic section names. glibc has added `base` to them. */
static void read_dynamic(const PmElfFile *file, guint64 base, guint64 offsets[DT_NUM],
                         guint64 *string_bytes, guint64 *next_table)
{
    const GElf_Phdr *segment = pm_elf_file_segment(file, PT_DYNAMIC);
    gsize size = 0, unused;
    const guint8 *bytes = segment ? pm_elf_file_at(file, segment->p_vaddr, &size) : NULL;
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(guint64));
    Elf64_Dyn entry = {.d_tag = DT_NEEDED};
    for (gsize at = 0; bytes && at + sizeof entry <= size && entry.d_tag != DT_NULL;
         at += sizeof entry) {
        memcpy(&entry, bytes + at, sizeof entry);
        guint64 address = entry.d_un.d_ptr - (entry.d_un.d_ptr >= base ? base : 0);
        const guint8 *table = pm_elf_file_at(file, address, &unused);
        if (entry.d_tag == DT_STRSZ)
            *string_bytes = entry.d_un.d_val;
        if (table && (entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB))
            offsets[entry.d_tag] = (guint64)(table - file->bytes);
        if (table && (entry.d_tag == DT_STRTAB || entry.d_tag == DT_VERSYM ||
                      entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH))
            g_array_append_val(tables, (guint64){(guint64)(table - file->bytes)});
    }
    for (guint i = 0; i < tables->len; i++)
        if (g_array_index(tables, guint64, i) > offsets[DT_SYMTAB])
            *next_table = MIN(*next_table, g_array_index(tables, guint64, i));
}

/* Section headers are not loaded, so write the two by which symbols are found. */
static gboolean describe_symbols(int image, guint64 base)
{
    g_autoptr(PmElfFile) file =
        set_sections(image, NULL, 0) ? pm_elf_file_open(fcntl(image, F_DUPFD_CLOEXEC, 0)) : NULL;
    guint64 offsets[DT_NUM] = {0}, string_bytes = 0, next_table = G_MAXUINT64;
    if (file)
        read_dynamic(file, base, offsets, &string_bytes, &next_table);
    if (offsets[DT_SYMTAB] == 0 || offsets[DT_STRTAB] == 0 || next_table == G_MAXUINT64)
        return file != NULL;
    /* Nothing gives the symbol table's size, but another table follows it. */
    guint64 symbol_bytes =
        (next_table - offsets[DT_SYMTAB]) / sizeof(Elf64_Sym) * sizeof(Elf64_Sym);
    const Elf64_Shdr sections[] = {
        {0},
        {.sh_type = SHT_STRTAB, .sh_offset = offsets[DT_STRTAB], .sh_size = string_bytes},
        {.sh_type = SHT_DYNSYM,
         .sh_offset = offsets[DT_SYMTAB],
         .sh_size = symbol_bytes,
         .sh_link = 1,
         .sh_addralign = 8,
         .sh_entsize = sizeof(Elf64_Sym)},
    };
    return set_sections(image, sections, G_N_ELEMENTS(sections));
}

int pm_image_assemble(const PmProcess *process, const PmMaps *maps, const PmMapping *mapping)
{
    pm_autofd int image = memfd_create("pmprof-image", MFD_CLOEXEC);
    if (mapping->inode == 0) /* the vDSO, which is mapped whole */
        return copy_mapping(process, mapping, image) ? g_steal_fd(&image) : -1;

    /* With lld, several segments can map the file's first page. The earliest is its start. */
    const PmMapping *all = (const PmMapping *)maps->mappings->data, *first = mapping;
    while (first > all && mapping - first < MAX_SIBLINGS && first[-1].inode == mapping->inode)
        first--;
    char magic[SELFMAG];
    if (first->offset != 0 || !pm_memory_read(&process->memory, first->start, magic, SELFMAG) ||
        memcmp(magic, ELFMAG, SELFMAG) != 0)
        return -1;
    /* Backwards, since segments can share a page of the file and the later ones get written to. */
    gsize count = MIN(MAX_SIBLINGS, (gsize)(all + maps->mappings->len - first));
    for (const PmMapping *at = first + count; at-- > first;)
        if (at->inode == mapping->inode && at->readable && !copy_mapping(process, at, image))
            return -1;
    return describe_symbols(image, first->start) ? g_steal_fd(&image) : -1;
}
