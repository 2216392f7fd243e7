/* The symbols of a binary, by address. */
#pragma once

#include "base/ranges.h"
#include "symbols/relocations.h"

typedef struct {
    PmRange range; /* empty if the symbol has no size */
    const char *name;
    gboolean is_local;
} PmSymbol;

/*
 * Calls `visit` for each defined symbol of the file until it returns FALSE. Where no section header
 * leads to a table, it takes the loader's.
 */
void pm_symtab_visit(const PmElfFile *file, PmSymbolVisitor visit, void *data);

/*
 * A sorted table of the PmSymbol of a type such as STT_FUNC, one for each address. A file may be
 * NULL; the names are theirs.
 */
GArray *pm_symtab_build(PmElfFile *const *files, gsize count, int type);

/* The most memory that pm_symtab_build takes for those files. */
guint64 pm_symtab_memory(PmElfFile *const *files, gsize count);

/* Finds a defined symbol by its raw name. */
gboolean pm_symtab_lookup(const PmElfFile *file, const char *name, GElf_Sym *symbol);
