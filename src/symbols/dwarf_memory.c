#include "symbols/dwarf_memory.h"

#include <dwarf.h>
#include <string.h>

enum {
    BYTES_PER_UNIT = 2048,
    ARANGES_FACTOR = 5, /* an entry of 16 bytes is listed, sorted and copied */
    LINES_FACTOR = 48,  /* a row of about 3 bytes takes 140 while its table is built */
};

/* No sum of sizes that a file claims can overflow. */
#define MOST_CLAIMED (G_GUINT64_CONSTANT(1) << 40)

static guint64 unpacked_size(Elf_Scn *section, const GElf_Shdr *header, const char *name)
{
    GElf_Chdr packed;
    if (g_str_has_prefix(name, ".debug_") && header->sh_flags & SHF_COMPRESSED)
        return gelf_getchdr(section, &packed) ? packed.ch_size : 0;
    /* The older GNU format starts with "ZLIB" and the size. */
    guint64 size;
    const Elf_Data *data = g_str_has_prefix(name, ".zdebug_") ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf || data->d_size < strlen("ZLIB") + sizeof size)
        return 0;
    memcpy(&size, (const char *)data->d_buf + strlen("ZLIB"), sizeof size);
    return GUINT64_FROM_BE(size);
}

guint64 pm_dwarf_memory_to_open(const PmElfFile *file)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return 0;
    guint64 sum = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS
                               ? elf_strptr(file->elf, names, header.sh_name)
                               : NULL;
        guint64 size = name ? unpacked_size(section, &header, name) : 0;
        sum = MIN(sum + MIN(size, MOST_CLAIMED), MOST_CLAIMED);
    }
    return sum;
}

const Elf_Data *pm_dwarf_section(const PmElfFile *file, const char *name)
{
    g_autofree char *gnu_name = g_strconcat(".z", name + 1, NULL);
    GElf_Shdr header;
    Elf_Scn *section = pm_elf_file_section(file, name, &header);
    const Elf_Data *data =
        elf_getdata(section ? section : pm_elf_file_section(file, gnu_name, &header), NULL);
    return data && data->d_buf ? data : NULL;
}

/* Returns where the next unit starts, or 0 if there is no unit at `offset`. */
static Dwarf_Off end_of_unit(Dwarf *dwarf, Dwarf_Off offset)
{
    Dwarf_Off end;
    return dwarf_nextcu(dwarf, offset, &end, NULL, NULL, NULL, NULL) == 0 && end > offset ? end : 0;
}

guint64 pm_dwarf_memory_to_index(const PmElfFile *file, Dwarf *dwarf)
{
    const Elf_Data *aranges = pm_dwarf_section(file, ".debug_aranges");
    guint64 sum = aranges ? ARANGES_FACTOR * aranges->d_size : 0;
    for (Dwarf_Off offset = 0; (offset = end_of_unit(dwarf, offset)) != 0;)
        sum += BYTES_PER_UNIT;
    return sum;
}

static guint64 line_program_size(const PmElfFile *file, Dwarf_Die *unit)
{
    const Elf_Data *lines = pm_dwarf_section(file, ".debug_line");
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    guint32 length;
    if (!lines || dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
        offset >= lines->d_size || lines->d_size - offset < sizeof length)
        return 0;
    memcpy(&length, (const char *)lines->d_buf + offset, sizeof length);
    /* 64-bit DWARF has a mark there, and so counts as the rest of the section. */
    return MIN(length, lines->d_size - offset);
}

guint64 pm_dwarf_memory_of_unit(const PmElfFile *file, Dwarf_Die *unit)
{
    Dwarf_Off start = dwarf_dieoffset(unit) - dwarf_cuoffset(unit);
    Dwarf_Off end = end_of_unit(dwarf_cu_getdwarf(unit->cu), start);
    /* The tables of functions and scopes are smaller than the entries that they are made from. */
    guint64 entries = end > start ? MIN(end - start, MOST_CLAIMED) : 0;
    return entries + LINES_FACTOR * line_program_size(file, unit);
}
