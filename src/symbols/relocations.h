/* A binary's relocations and symbols as the loader finds them, which is without section headers. */
#pragma once

#include "symbols/elf_file.h"

typedef struct {
    guint type;
    guint64 slot; /* a link-time address */
    guint64 addend;
    const char *name;    /* of the symbol; NULL if it refers to the binary itself */
    gboolean is_for_plt; /* only an entry of the PLT uses the slot */
} PmRelocation;

/* Calls `visit` for each until it returns FALSE. `bias` is the binary's, as it is loaded. */
typedef gboolean (*PmRelocationVisitor)(const PmRelocation *relocation, void *data);
void pm_relocations_visit(const PmElfFile *file, guint64 bias, PmRelocationVisitor visit,
                          void *data);

/* How many entries the loader's symbol table has, by its hash table; 0 if there is none. */
gsize pm_dynamic_symbol_count(const PmElfFile *file);

/* Calls `visit` for each that the binary defines until it returns FALSE. */
typedef gboolean (*PmSymbolVisitor)(const char *name, const GElf_Sym *symbol, void *data);
void pm_dynamic_symbols_visit(const PmElfFile *file, PmSymbolVisitor visit, void *data);

/* The value of an entry of the dynamic segment, or 0. */
guint64 pm_dynamic_entry(const PmElfFile *file, gint64 tag);
