#include "symbols/lookup.h"

#include "symbols/symtab.h"
#include "symbols/variables.h"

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

typedef struct {
    const char *name;
    guint64 value;
} Export;

static gboolean is_other_export(const char *name, const GElf_Sym *symbol, void *data)
{
    Export *wanted = data;
    if (g_str_equal(name, wanted->name))
        wanted->value = symbol->st_value;
    return wanted->value == 0;
}

guint64 pm_lookup_export(const PmModule *module, const char *name)
{
    Export wanted = {name};
    if (module && module->binary)
        pm_dynamic_symbols_visit(pm_binary_file(module->binary), is_other_export, &wanted);
    return wanted.value != 0 ? module->bias + wanted.value : 0;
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

PmModule *pm_data_module(PmSpace *space, guint64 address)
{
    enum { MAX_SIBLINGS = 16 };
    const PmMaps *maps = pm_space_maps(space);
    const PmMapping *all = (const PmMapping *)maps->mappings->data;
    const PmMapping *own = pm_maps_find(maps, address), *code = own;
    while (code && code > all && own - code < MAX_SIBLINGS && !code->executable)
        code--;
    PmModule *module = code ? pm_space_module(space, code->start) : NULL;
    const GArray *segments =
        module && module->binary ? pm_binary_file(module->binary)->segments : NULL;
    for (guint i = 0; segments && i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD &&
            address - module->bias - segment->p_vaddr < segment->p_memsz)
            return module;
    }
    return NULL;
}

static char *look_up(const PmModule *module, gboolean is_thread_local, guint64 value,
                     guint64 *offset)
{
    const PmSymbol *symbol =
        pm_ranges_find(pm_binary_variables(module->binary, is_thread_local), value);
    *offset = symbol ? value - symbol->range.start : 0;
    return symbol ? pm_variable_name(symbol->name) : NULL;
}

char *pm_data_name(PmSpace *space, guint64 address, guint64 *offset)
{
    const PmModule *module = pm_data_module(space, address);
    return module ? look_up(module, FALSE, address - module->bias, offset) : NULL;
}

char *pm_data_thread_local_name(PmSpace *space, guint64 in_block, guint64 *offset)
{
    const PmModule *program = pm_space_module(space, pm_space_process(space)->entry_point);
    return program && program->binary ? look_up(program, TRUE, in_block, offset) : NULL;
}
