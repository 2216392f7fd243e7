#include "symbols/closures.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 64, MAX_CLOSURES = 4096, FIRST_GCC_BY_SIGNATURE = 13 };

gboolean pm_closure_find_call(Dwarf_Die *type, Dwarf_Die *call)
{
    *call = (Dwarf_Die){0};
    if (!pm_dwarf_is_class(type) || dwarf_diename(type))
        return FALSE;
    gboolean is_closure = FALSE;
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_diename(&member) ?: "";
        if (g_str_has_prefix(name, "operator()") && dwarf_hasattr(&member, DW_AT_artificial)) {
            *call = member;
            return TRUE;
        }
        is_closure |= g_str_has_suffix(name, "<lambda>");
    }
    return is_closure;
}

static gint64 place_in_source(Dwarf_Die *die)
{
    int line = 0, column = 0;
    dwarf_decl_line(die, &line);
    dwarf_decl_column(die, &column);
    return (gint64)line * G_MAXINT + column;
}

static void collect(Dwarf_Die *closure, Dwarf_Die *scope, int nesting, GArray *earlier)
{
    Dwarf_Die child, call;
    gint64 place = place_in_source(closure);
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block && nesting < MAX_NESTING)
            collect(closure, &child, nesting + 1, earlier);
        if (earlier->len >= MAX_CLOSURES || !pm_closure_find_call(&child, &call))
            continue;
        /* All lambdas of a macro have one place. */
        gint64 other = place_in_source(&child);
        if (other < place || (other == place && child.addr < closure->addr))
            g_array_append_val(earlier, child);
    }
}

GArray *pm_closures_before(Dwarf_Die *closure, Dwarf_Die *scope)
{
    GArray *earlier = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    collect(closure, scope, 0, earlier);
    return earlier;
}

gboolean pm_closure_is_numbered_by_signature(Dwarf_Die *closure)
{
    Dwarf_Die unit;
    const char *producer =
        dwarf_diecu(closure, &unit, NULL, NULL) ? pm_dwarf_text(&unit, DW_AT_producer) : NULL;
    /* "GNU C++17 12.2.0 -O2" */
    const char *version = producer && g_str_has_prefix(producer, "GNU ")
                              ? strchr(producer + strlen("GNU "), ' ')
                              : NULL;
    return !version || strtol(version, NULL, 10) >= FIRST_GCC_BY_SIGNATURE;
}
