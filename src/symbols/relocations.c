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

typedef struct {
    Table symbols, names;
} Symbols;

static Symbols find_symbols(const PmElfFile *file, guint64 bias)
{
    Symbols found = {find_table(file, bias, DT_SYMTAB), find_table(file, bias, DT_STRTAB)};
    /* Every name must end within the table. */
    const guint8 *last = found.names.bytes ? memrchr(found.names.bytes, 0, found.names.size) : NULL;
    found.names.size = last ? (gsize)(last - found.names.bytes) : 0;
    return found;
}

/* Returns its name, or NULL. */
static const char *get_symbol(const Symbols *table, gsize index, Elf64_Sym *symbol)
{
    return get(table->symbols, index, symbol, sizeof *symbol) && symbol->st_name < table->names.size
               ? (const char *)table->names.bytes + symbol->st_name
               : NULL;
}

/* The symbols are sorted by bucket, so the last ends the chain of the highest bucket. */
static gsize count_by_gnu_hash(Table table)
{
    struct {
        guint32 buckets, first_symbol, filter_words, shift;
    } header;
    if (!get(table, 0, &header, sizeof header))
        return 0;
    guint32 word;
    gsize buckets = (sizeof header + header.filter_words * sizeof(guint64)) / sizeof word, last = 0;
    for (gsize i = 0; i < header.buckets && get(table, buckets + i, &word, sizeof word); i++)
        last = MAX(last, word);
    if (last == 0 || last < header.first_symbol)
        return 0;
    for (; get(table, buckets + header.buckets + last - header.first_symbol, &word, sizeof word);
         last++)
        if (word & 1)
            return last + 1;
    return 0;
}

gsize pm_dynamic_symbol_count(const PmElfFile *file)
{
    guint64 bias = file->dynamic_bias;
    gsize count = count_by_gnu_hash(find_table(file, bias, DT_GNU_HASH));
    guint32 chains;
    if (count == 0 && get(find_table(file, bias, DT_HASH), 1, &chains, sizeof chains))
        count = chains;
    return MIN(count, find_table(file, bias, DT_SYMTAB).size / sizeof(Elf64_Sym));
}

void pm_dynamic_symbols_visit(const PmElfFile *file, PmSymbolVisitor visit, void *data)
{
    Symbols table = find_symbols(file, file->dynamic_bias);
    for (gsize i = 1, count = pm_dynamic_symbol_count(file); i < count; i++) {
        Elf64_Sym symbol;
        const char *name = get_symbol(&table, i, &symbol);
        if (name && *name && symbol.st_shndx != SHN_UNDEF && !visit(name, &symbol, data))
            return;
    }
}

static Table find_relocations(const PmElfFile *file, guint64 bias, gboolean for_plt)
{
    Table table = find_table(file, bias, for_plt ? DT_JMPREL : DT_RELA);
    guint64 size = pm_dynamic_entry(file, for_plt ? DT_PLTRELSZ : DT_RELASZ);
    /* A static program has no loader, and binds its indirect functions itself. */
    GElf_Shdr header;
    if (!pm_elf_file_segment(file, PT_DYNAMIC) &&
        pm_elf_file_section(file, for_plt ? ".rela.plt" : ".rela.dyn", &header)) {
        table.bytes = pm_elf_file_at(file, header.sh_addr, &table.size);
        size = header.sh_size;
    }
    table.size = MIN(table.size, size);
    return table;
}

void pm_relocations_visit(const PmElfFile *file, guint64 bias, PmRelocationVisitor visit,
                          void *data)
{
    Symbols symbols = find_symbols(file, bias);
    for (int for_plt = FALSE; for_plt <= TRUE; for_plt++) {
        Table table = find_relocations(file, bias, for_plt);
        Elf64_Rela entry;
        for (gsize i = 0; get(table, i, &entry, sizeof entry); i++) {
            PmRelocation relocation = {ELF64_R_TYPE(entry.r_info), entry.r_offset,
                                       (guint64)entry.r_addend, .is_for_plt = for_plt};
            gsize index = ELF64_R_SYM(entry.r_info);
            relocation.name = index != 0 ? get_symbol(&symbols, index, &(Elf64_Sym){0}) : NULL;
            if ((index == 0 || relocation.name) && !visit(&relocation, data))
                return;
        }
    }
}
