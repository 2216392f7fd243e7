#include "symbols/variables.h"

#include "profile/names.h"
#include "symbols/symtab.h"

#include <libiberty/demangle.h>
#include <string.h>

typedef struct {
    const char *name, *last_name;
    PmVariable *variable;
    guint count;
} Search;

char *pm_variable_name(const char *symbol)
{
    static const char *const endings[] = {"@", ".lto_priv.", ".llvm."};
    g_autofree char *bare = g_strdup(symbol);
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        char *ending = strstr(bare, endings[i]);
        if (ending)
            *ending = '\0';
    }
    g_autofree char *demangled = pm_name_demangle(bare, DMGL_PARAMS);
    GString *name = g_string_new(demangled ? demangled : bare);
    g_string_replace(name, "(anonymous namespace)::", "", 0);
    g_string_replace(name, "[abi:cxx11]", "", 0);
    return g_string_free(name, FALSE);
}

const char *pm_variable_last_name(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static gboolean consider(const char *raw, const GElf_Sym *symbol, void *data)
{
    Search *search = data;
    int type = GELF_ST_TYPE(symbol->st_info);
    if ((type != STT_OBJECT && type != STT_TLS) || !strstr(raw, search->last_name))
        return TRUE;
    g_autofree char *name = pm_variable_name(raw);
    if (!g_str_equal(name, search->name) && !g_str_equal(raw, search->name))
        return TRUE;
    PmVariable found = {raw, symbol->st_value, symbol->st_size, type == STT_TLS,
                        GELF_ST_BIND(symbol->st_info) != STB_LOCAL};
    if (search->count == 0 || found.is_exported) {
        *search->variable = found;
        search->count = 1;
    } else if (found.value != search->variable->value) {
        search->count++;
    }
    return !found.is_exported;
}

guint pm_variable_find(const PmBinary *binary, const char *name, PmVariable *variable)
{
    Search search = {name, pm_variable_last_name(name), variable};
    pm_symtab_visit(pm_binary_file(binary), consider, &search);
    if (search.count == 0 && pm_binary_debug_file(binary))
        pm_symtab_visit(pm_binary_debug_file(binary), consider, &search);
    return search.count;
}
