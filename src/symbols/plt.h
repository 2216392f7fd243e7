/* The procedure linkage table: the stubs through which a binary calls what the loader binds. */
#pragma once

#include "symbols/elf_file.h"

typedef struct PmPlt PmPlt;

/* `file` must outlive the result. */
PmPlt *pm_plt_open(const PmElfFile *file);
void pm_plt_close(PmPlt *plt);

typedef struct {
    guint64 start;      /* 0 for the code that binds lazily, which serves all functions */
    const char *symbol; /* of the function that it leads to; may be NULL */
    guint64 resolver;   /* without a symbol: the binary's own indirect function, or 0 */
} PmPltEntry;

/*
 * Fails unless `address` is in the table. Without section headers, only the code tells that, so ask
 * about no address that a symbol covers. `extent` is where its unwind entry starts, or 0.
 */
gboolean pm_plt_find(PmPlt *plt, guint64 address, guint64 extent, PmPltEntry *entry);
