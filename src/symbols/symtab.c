#include "symbols/symtab.h"

#include "profile/names.h"

#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static gboolean visit_section(Elf *elf, Elf_Scn *section, gsize strings, PmSymbolVisitor visit,
                              void *data)
{
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && name && *name && !visit(name, &symbol, data))
            return FALSE;
    }
    return TRUE;
}

void pm_symtab_visit(const PmElfFile *file, PmSymbolVisitor visit, void *data)
{
    /* ELF allows one table of each type. More could list the same bytes over and over. */
    guint seen = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
            seen >> header.sh_type & 1)
            continue;
        seen |= 1U << header.sh_type;
        if (!visit_section(file->elf, section, header.sh_link, visit, data))
            return;
    }
    if (seen == 0)
        pm_dynamic_symbols_visit(file, visit, data);
}

typedef struct {
    GArray *table;
    int type;
} Collection;

static gboolean collect(const char *name, const GElf_Sym *symbol, void *data)
{
    const Collection *collection = data;
    int type = GELF_ST_TYPE(symbol->st_info);
    gboolean is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    /* Assembly often leaves a function without a type. */
    gboolean is_function = type == STT_GNU_IFUNC || (type == STT_NOTYPE && !is_local);
    if ((is_function ? STT_FUNC : type) == collection->type) {
        PmSymbol entry = {{symbol->st_value, symbol->st_value + symbol->st_size}, name, is_local};
        g_array_append_val(collection->table, entry);
    }
    return TRUE;
}

static void merge_alias(PmSymbol *kept, const PmSymbol *alias)
{
    gboolean kept_has_size = kept->range.end > kept->range.start;
    gboolean alias_has_size = alias->range.end > alias->range.start;
    guint64 end = MAX(kept->range.end, alias->range.end);
    if (kept_has_size != alias_has_size
            ? alias_has_size
            : pm_name_compare_aliases(alias->name, alias->is_local, kept->name, kept->is_local) < 0)
        *kept = *alias;
    kept->range.end = end;
}

static void sort_by_digit(PmSymbol *symbols, guint count, guint shift, PmSymbol *spare)
{
    guint places[DIGITS + 1] = {0};
    for (guint i = 0; i < count; i++)
        places[(symbols[i].range.start >> shift) % DIGITS + 1]++;
    for (guint digit = 0; digit < DIGITS; digit++)
        places[digit + 1] += places[digit];
    for (guint i = 0; i < count; i++)
        spare[places[(symbols[i].range.start >> shift) % DIGITS]++] = symbols[i];
    memcpy(symbols, spare, count * sizeof *symbols);
}

/* A radix sort. Each wake sorts libc's symbols, and pm_ranges_sort would be a tenth of its cost. */
static void sort_by_start(PmSymbol *symbols, guint count)
{
    g_autofree PmSymbol *spare = g_new(PmSymbol, count);
    guint64 bits = 0;
    for (guint i = 0; i < count; i++)
        bits |= symbols[i].range.start;
    for (guint shift = 0; bits != 0; shift += DIGIT_BITS, bits >>= DIGIT_BITS)
        sort_by_digit(symbols, count, shift, spare);
}

GArray *pm_symtab_build(PmElfFile *const *files, gsize count, int type)
{
    GArray *table = g_array_new(FALSE, FALSE, sizeof(PmSymbol));
    for (gsize i = 0; i < count; i++)
        if (files[i])
            pm_symtab_visit(files[i], collect, &(Collection){table, type});
    PmSymbol *symbols = (PmSymbol *)table->data;
    sort_by_start(symbols, table->len);
    guint kept = 0;
    for (guint i = 0; i < table->len; i++) {
        PmSymbol *last = kept > 0 ? &symbols[kept - 1] : NULL;
        if (last && last->range.start == symbols[i].range.start)
            merge_alias(last, &symbols[i]);
        else if (!last || symbols[i].range.start >= last->range.end) /* not a label within it */
            symbols[kept++] = symbols[i];
    }
    return g_array_set_size(table, kept);
}

static guint64 count_symbols(const PmElfFile *file)
{
    guint64 bytes = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            bytes += MIN(header.sh_size, file->size - bytes);
    return bytes > 0 ? bytes / sizeof(Elf64_Sym) : pm_dynamic_symbol_count(file);
}

guint64 pm_symtab_memory(PmElfFile *const *files, gsize count)
{
    guint64 symbols = 0;
    for (gsize i = 0; i < count; i++)
        symbols += files[i] ? count_symbols(files[i]) : 0;
    /* Sorting takes a second table. */
    return 2 * symbols * sizeof(PmSymbol);
}

typedef struct {
    const char *name;
    GElf_Sym *symbol;
    gboolean found;
} Search;

static gboolean match_name(const char *name, const GElf_Sym *symbol, void *data)
{
    Search *search = data;
    search->found = g_str_equal(name, search->name);
    if (search->found)
        *search->symbol = *symbol;
    return !search->found;
}

gboolean pm_symtab_lookup(const PmElfFile *file, const char *name, GElf_Sym *symbol)
{
    Search search = {name, symbol, FALSE};
    pm_symtab_visit(file, match_name, &search);
    return search.found;
}
