#include "symbols/dwarf_scopes.h"

#include <dwarf.h>

enum { MAX_NESTING = 256, MAX_ORIGINS = 16 };

struct PmScopes {
    GHashTable *units;   /* those that are indexed */
    GHashTable *parents; /* where an entry is in memory, and where its parent is */
};

PmScopes *pm_scopes_create(void)
{
    PmScopes *scopes = g_new(PmScopes, 1);
    *scopes = (PmScopes){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return scopes;
}

void pm_scopes_destroy(PmScopes *scopes)
{
    g_hash_table_unref(scopes->units);
    g_hash_table_unref(scopes->parents);
    g_free(scopes);
}

gboolean pm_dwarf_is_class(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* dwarf_getscopes_die needs no index, but it reads the unit each time, and recurses without limit.
 */
static void index_children(PmScopes *scopes, Dwarf_Die *die, void *parent, int nesting)
{
    Dwarf_Die child;
    if (nesting > MAX_NESTING)
        return;
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        gboolean is_scope = tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
                            tag == DW_TAG_enumeration_type || pm_dwarf_is_class(&child);
        /* Most entries declare a member that has a linkage name, and need no parent. */
        if (is_scope && parent &&
            (tag != DW_TAG_subprogram || !dwarf_hasattr(&child, DW_AT_linkage_name)))
            g_hash_table_insert(scopes->parents, child.addr, parent);
        if (is_scope || tag == DW_TAG_lexical_block)
            index_children(scopes, &child, is_scope ? child.addr : parent, nesting + 1);
    }
}

gboolean pm_scopes_parent(PmScopes *scopes, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die unit;
    if (g_hash_table_add(scopes->units, die->cu) && dwarf_diecu(die, &unit, NULL, NULL))
        index_children(scopes, &unit, NULL, 0);
    void *address = g_hash_table_lookup(scopes->parents, die->addr);
    return address && dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), address, parent);
}

gboolean pm_dwarf_to_origin(Dwarf_Die *die)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!(dwarf_attr(die, DW_AT_abstract_origin, &link) ||
          dwarf_attr(die, DW_AT_specification, &link)) ||
        !dwarf_formref_die(&link, &origin))
        return FALSE;
    *die = origin;
    return TRUE;
}

Dwarf_Die pm_dwarf_declaration(Dwarf_Die die)
{
    for (int hops = 0; hops < MAX_ORIGINS && pm_dwarf_to_origin(&die);)
        hops++;
    return die;
}

const char *pm_dwarf_text(Dwarf_Die *die, guint name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

const char *pm_dwarf_linkage_name(Dwarf_Die *die)
{
    return pm_dwarf_text(die, DW_AT_linkage_name) ?: pm_dwarf_text(die, DW_AT_MIPS_linkage_name);
}
