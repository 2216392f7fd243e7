#include "symbols/dwarf_names.h"

#include "profile/names.h"
#include "profile/rust_names.h"
#include "symbols/cxx_names.h"

#include <dwarf.h>

enum { MAX_QUALIFIERS = 32 };

/* Link-time optimization mixes languages in a unit, and the units that dwz shares have none. */
static int language_of(Dwarf_Die *function, Dwarf_Die *unit)
{
    Dwarf_Die declaration = pm_dwarf_declaration(*function), own;
    int language = dwarf_diecu(&declaration, &own, NULL, NULL) ? dwarf_srclang(&own) : -1;
    return language > 0 ? language : dwarf_srclang(unit);
}

static gboolean is_cxx(int language)
{
    enum { CXX_17 = 0x2a, CXX_20 = 0x2b, CXX_23 = 0x3a };
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == CXX_17 || language == CXX_20 || language == CXX_23 ||
           language == DW_LANG_ObjC_plus_plus;
}

gboolean pm_dwarf_has_scopes(Dwarf_Die *function, Dwarf_Die *unit)
{
    int language = language_of(function, unit);
    return is_cxx(language) || language == DW_LANG_Rust;
}

static char *rust_name(PmScopes *scopes, Dwarf_Die *function, const char *plain)
{
    g_autoptr(GString) path = g_string_new(plain);
    Dwarf_Die scope = pm_dwarf_declaration(*function);
    /* An unmangled function is known outside by its own name. */
    gboolean is_exported = dwarf_hasattr_integrate(function, DW_AT_external);
    for (int i = 0; !is_exported && i < MAX_QUALIFIERS &&
                    pm_scopes_parent(scopes, &scope, &scope) && dwarf_diename(&scope);
         i++)
        g_string_prepend(g_string_prepend(path, "::"), dwarf_diename(&scope));
    return pm_rust_name(path->str, NULL);
}

char *pm_dwarf_function_name(PmScopes *scopes, Dwarf_Die *function, Dwarf_Die *unit)
{
    const char *symbol = pm_dwarf_linkage_name(function);
    if (symbol)
        return pm_name_normalize(symbol);
    const char *plain = pm_dwarf_text(function, DW_AT_name);
    if (!plain)
        return NULL;
    int language = language_of(function, unit);
    if (is_cxx(language))
        return pm_cxx_function_name(scopes, function);
    if (language == DW_LANG_Go)
        return pm_name_simplify_go(plain);
    return language == DW_LANG_Rust ? rust_name(scopes, function, plain) : g_strdup(plain);
}
