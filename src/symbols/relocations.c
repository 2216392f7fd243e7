#include "symbols/relocations.h"

#include <string.h>

typedef struct {
    const guint8 *bytes;
    gsize size;
} Table;

static gboolean get(Table table, gsize index, void *entry, gsize size)
{
    if (!table.bytes || index >= table.size / size)
        return FALSE;
    memcpy(entry, table.bytes + index * size, size);
    return TRUE;
}

guint64 pm_dynamic_entry(const PmElfFile *file, gint64 tag)
{
    const GElf_Phdr *segment = pm_elf_file_segment(file, PT_DYNAMIC);
    Table table = {0};
    if (segment)
        table.bytes = pm_elf_file_at(file, segment->p_vaddr, &table.size);
    Elf64_Dyn entry;
    for (gsize i = 0; get(table, i, &entry, sizeof entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* In a file that was put together from memory, the loader may have added the bias. */
static Table find_table(const PmElfFile *file, guint64 bias, gint64 tag)
{
    guint64 address = pm_dynamic_entry(file, tag);
    Table table = {0};
    if (address != 0 && !(table.bytes = pm_elf_file_at(file, address, &table.size)))
        table.bytes = pm_elf_file_at(file, address - bias, &table.size);
    return table;
}

static gboolean add_symbol(Table symbols, Table names, gsize index, PmRelocation *relocation)
{
    Elf64_Sym symbol;
    if (!get(symbols, index, &symbol, sizeof symbol) || !names.bytes ||
        symbol.st_name >= names.size ||
        !memchr(names.bytes + symbol.st_name, 0, names.size - symbol.st_name))
        return FALSE;
    relocation->name = (const char *)names.bytes + symbol.st_name;
    return TRUE;
}

void pm_relocations_visit(const PmElfFile *file, guint64 bias, PmRelocationVisitor visit,
                          void *data)
{
    static const gint64 tags[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    Table symbols = find_table(file, bias, DT_SYMTAB), names = find_table(file, bias, DT_STRTAB);
    for (gsize t = 0; t < G_N_ELEMENTS(tags); t++) {
        Table table = find_table(file, bias, tags[t][0]);
        table.size = MIN(table.size, pm_dynamic_entry(file, tags[t][1]));
        Elf64_Rela entry;
        for (gsize i = 0; get(table, i, &entry, sizeof entry); i++) {
            PmRelocation relocation = {ELF64_R_TYPE(entry.r_info), entry.r_offset,
                                       (guint64)entry.r_addend};
            gsize symbol = ELF64_R_SYM(entry.r_info);
            if ((symbol == 0 || add_symbol(symbols, names, symbol, &relocation)) &&
                !visit(&relocation, data))
                return;
        }
    }
}
