#include "heap/allocator/imports.h"

#include "symbols/symtab.h"

#include <string.h>

typedef struct {
    Elf *elf;
    Elf_Data *data; /* NULL if there is no table */
    size_t strings;
} DynamicSymbols;

static DynamicSymbols dynamic_symbols(const PmElfFile *file)
{
    GElf_Shdr header = {0};
    Elf_Scn *section = pm_elf_file_section(file, ".dynsym", &header);
    return (DynamicSymbols){file->elf, section ? elf_getdata(section, NULL) : NULL, header.sh_link};
}

/* NULL past the end of the table. */
static const char *symbol_at(const DynamicSymbols *table, int index, GElf_Sym *symbol)
{
    if (!table->data || !gelf_getsym(table->data, index, symbol))
        return NULL;
    return elf_strptr(table->elf, table->strings, symbol->st_name) ?: "";
}

gboolean pm_module_imports_any(const PmModule *module, const char *const *names)
{
    DynamicSymbols table = dynamic_symbols(pm_binary_file(module->binary));
    GElf_Sym symbol;
    const char *name;
    for (int i = 0; (name = symbol_at(&table, i, &symbol)); i++)
        if (symbol.st_shndx == SHN_UNDEF && g_strv_contains(names, name))
            return TRUE;
    return FALSE;
}

static gboolean defines_any(const PmModule *module, const char *const *names)
{
    GElf_Sym symbol;
    for (; *names; names++)
        if (pm_symtab_lookup(pm_binary_file(module->binary), *names, &symbol))
            return TRUE;
    return FALSE;
}

gboolean pm_space_imports_any(PmSpace *space, const char *const *names)
{
    gboolean is_static = !pm_space_libc(space);
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const PmModule *module =
            pm_space_module(space, g_array_index(mappings, PmMapping, i).start);
        if (module && module->binary &&
            (is_static ? defines_any : pm_module_imports_any)(module, names))
            return TRUE;
    }
    return FALSE;
}

/* The link-time address that a relocation of that section fills with the symbol's; or 0. */
static guint64 find_slot(const PmElfFile *file, const char *relocations, const char *name)
{
    DynamicSymbols table = dynamic_symbols(file);
    GElf_Shdr header;
    Elf_Scn *section = pm_elf_file_section(file, relocations, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        GElf_Sym symbol;
        int index = (int)GELF_R_SYM(relocation.r_info);
        if (index > 0 && g_strcmp0(symbol_at(&table, index, &symbol), name) == 0)
            return relocation.r_offset;
    }
    return 0;
}

guint64 pm_module_binding(PmSpace *space, const PmModule *module, const char *name)
{
    const PmElfFile *file = pm_binary_file(module->binary);
    guint64 slot = find_slot(file, ".rela.plt", name) ?: find_slot(file, ".rela.dyn", name), value;
    return slot != 0 && pm_memory_read(&pm_space_process(space)->memory, module->bias + slot,
                                       &value, sizeof value)
               ? value
               : 0;
}
