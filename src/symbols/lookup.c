#include "symbols/lookup.h"

#include "symbols/symtab.h"

static gboolean find_in_file(const PmElfFile *file, const char *name, int type, GElf_Sym *symbol)
{
    return file && pm_symtab_lookup(file, name, symbol) && GELF_ST_TYPE(symbol->st_info) == type;
}

guint64 pm_lookup_symbol(const PmModule *module, const char *name, int type)
{
    GElf_Sym symbol;
    gboolean found = module && module->binary &&
                     (find_in_file(pm_binary_file(module->binary), name, type, &symbol) ||
                      find_in_file(pm_binary_debug_file(module->binary), name, type, &symbol));
    return found ? module->bias + symbol.st_value : 0;
}

guint64 pm_lookup_function(PmSpace *space, const char *library, const char *const *names)
{
    const PmModule *module = pm_space_library(space, library)
                                 ?: pm_space_module(space, pm_space_process(space)->entry_point);
    guint64 address = 0;
    for (; *names && address == 0; names++)
        address = pm_lookup_symbol(module, *names, STT_FUNC);
    return address;
}
