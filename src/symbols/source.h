/* Files, lines and inlined calls, from DWARF. */
#pragma once

#include "symbols/debug_files.h"

#include <elfutils/libdw.h>

typedef struct PmSource PmSource;

/*
 * Returns NULL if the file has no DWARF. DWARF that does not fit in the headroom counts as none,
 * here and in a lookup, and is logged under `name`. Both arguments must outlive the result.
 */
PmSource *pm_source_open(const PmElfFile *file, const char *name);
void pm_source_close(PmSource *source);

Dwarf *pm_source_dwarf(const PmSource *source);

/* If dwz moved part of the DWARF to a shared file: its build ID, with its path in `*path`. */
char *pm_source_shared_file(const PmSource *source, const char **path);

/* Must be called, if there is such a file, before any lookup. It must outlive `source`. */
gboolean pm_source_set_shared_file(PmSource *source, const PmElfFile *file);

typedef struct {
    char *function; /* NULL if unknown */
    char *file;     /* NULL if unknown */
    int line;
    gboolean is_outermost; /* the function that holds the address, even as inlined into itself */
} PmPosition;

/*
 * PmPosition: the innermost inlined call first, and last the function that holds `address`.
 * `search` is for split DWARF. `symbols` is the binary's table of functions, the same in each call.
 */
GArray *pm_source_lookup(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                         guint64 address);

/* An empty list that owns the text of the positions added to it. */
GArray *pm_position_list_create(void);
