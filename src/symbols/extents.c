#include "symbols/extents.h"

#include "base/log.h"
#include "base/ranges.h"
#include "proc/memory_reservation.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

typedef struct {
    const guint8 *at, *end;
} Cursor;

/* Reads the fixed-size encodings, which are the ones that linkers write. */
static gboolean take_encoded(Cursor *cursor, guint encoding, guint64 *value)
{
    guint format = encoding & 7;
    gsize size = format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8;
    if (format == DW_EH_PE_uleb128 || cursor->at + size > cursor->end)
        return FALSE;
    *value = 0;
    memcpy(value, cursor->at, size);
    if (encoding & DW_EH_PE_signed && size < 8 && *value >> (8 * size - 1))
        *value |= G_MAXUINT64 << (8 * size);
    cursor->at += size;
    return TRUE;
}

static guint address_encoding(const Dwarf_CIE *cie)
{
    if (!cie->augmentation_data)
        return DW_EH_PE_absptr;
    Cursor cursor = {cie->augmentation_data, cie->augmentation_data + cie->augmentation_data_size};
    for (const char *letter = cie->augmentation; *letter && cursor.at < cursor.end; letter++) {
        guint64 personality;
        if (*letter == 'R')
            return *cursor.at;
        if (*letter == 'L' || *letter == 'P')
            cursor.at++;
        if (*letter == 'P' && !take_encoded(&cursor, cursor.at[-1], &personality))
            break;
    }
    return DW_EH_PE_absptr;
}

/* An image from memory has no sections, but its .eh_frame_hdr points at the table. */
static guint64 find_table(const PmElfFile *file, Elf_Data *table)
{
    GElf_Shdr header = {.sh_size = G_MAXSIZE};
    const GElf_Phdr *index = pm_elf_file_segment(file, PT_GNU_EH_FRAME);
    GElf_Shdr section;
    gsize size = 0;
    const guint8 *bytes = index ? pm_elf_file_at(file, index->p_vaddr, &size) : NULL;
    if (pm_elf_file_section(file, ".eh_frame", &section))
        header = section;
    else if (size > 4 &&
             take_encoded(&(Cursor){bytes + 4, bytes + size}, bytes[1], &header.sh_addr))
        header.sh_addr += index->p_vaddr + 4;
    else
        return 0;
    table->d_buf = (void *)pm_elf_file_at(file, header.sh_addr, &size);
    table->d_size = MIN(size, header.sh_size);
    return header.sh_addr;
}

GArray *pm_extents_build(const PmElfFile *file)
{
    GArray *extents = g_array_new(FALSE, FALSE, sizeof(PmRange));
    Elf_Data table = {0};
    guint64 address = find_table(file, &table);
    /* A range, with its copy for sorting, is about as large as its entry in the table. */
    if (!pm_reserve(PM_MEMORY_ESSENTIAL, table.d_size)) {
        pm_log_once(PM_NO_HEADROOM " to list a stripped binary's functions, so its frames are "
                                   "named by their own addresses");
        return extents;
    }
    g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL); /* by the CIE's offset */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         table.d_buf && dwarf_next_cfi(file->bytes, &table, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
                                GUINT_TO_POINTER(address_encoding(&entry.cie)));
            continue;
        }
        guint encoding = GPOINTER_TO_UINT(
            g_hash_table_lookup(encodings, GSIZE_TO_POINTER(entry.fde.CIE_pointer)));
        Cursor cursor = {entry.fde.start, entry.fde.end};
        guint64 start, size;
        if (!take_encoded(&cursor, encoding, &start) || !take_encoded(&cursor, encoding, &size))
            continue;
        if ((encoding & 0x70) == DW_EH_PE_pcrel)
            start += address + (guint64)(entry.fde.start - (const guint8 *)table.d_buf);
        if (size > 0)
            g_array_append_val(extents, ((PmRange){start, start + size}));
    }
    pm_ranges_sort(extents);
    return extents;
}
