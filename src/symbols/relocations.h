/* What the loader fills in for a binary. It is read without sections, which may be stripped. */
#pragma once

#include "symbols/elf_file.h"

typedef struct {
    guint type;
    guint64 slot; /* a link-time address */
    guint64 addend;
    const char *name; /* of the symbol; NULL if it refers to the binary itself */
} PmRelocation;

/* Calls `visit` for each until it returns FALSE. `bias` is the binary's, as it is loaded. */
typedef gboolean (*PmRelocationVisitor)(const PmRelocation *relocation, void *data);
void pm_relocations_visit(const PmElfFile *file, guint64 bias, PmRelocationVisitor visit,
                          void *data);

/* The value of an entry of the dynamic segment, or 0. */
guint64 pm_dynamic_entry(const PmElfFile *file, gint64 tag);
