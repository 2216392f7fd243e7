/* The way outwards from a DWARF entry, which only records what is inside it. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

typedef struct PmScopes PmScopes;

PmScopes *pm_scopes_create(void);
void pm_scopes_destroy(PmScopes *scopes);

/*
 * The namespace, class or function in which a type, a namespace or a function is declared. Fails at
 * the top of the unit. The first call for a unit indexes it, in less memory than the unit takes.
 */
gboolean pm_scopes_parent(PmScopes *scopes, Dwarf_Die *die, Dwarf_Die *parent);

/* Replaces an entry with the one that it is an instance or the definition of, if there is one. */
gboolean pm_dwarf_to_origin(Dwarf_Die *die);

/* Does so to the end. */
Dwarf_Die pm_dwarf_declaration(Dwarf_Die die);

/* An attribute of an entry, or of the declaration that it completes; NULL unless it is text. */
const char *pm_dwarf_text(Dwarf_Die *die, guint name);

/* NULL if it has none, as with internal linkage under GCC, and with clang's -gline-tables-only. */
const char *pm_dwarf_linkage_name(Dwarf_Die *die);

gboolean pm_dwarf_is_class(Dwarf_Die *die);
