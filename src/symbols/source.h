/* Files, lines and inlined calls, from DWARF. */
#pragma once

#include "base/ranges.h"
#include "symbols/debug_files.h"
#include "symbols/position.h"

#include <elfutils/libdw.h>

typedef struct PmSource PmSource;

/*
 * Returns NULL if the file has no DWARF. DWARF that does not fit in the headroom counts as none,
 * here and in a lookup, and is logged under `name`. So does DWARF of which dwz moved a part to
 * another file, if `shared` is NULL. The arguments must outlive the result.
 */
PmSource *pm_source_open(const PmElfFile *file, const PmElfFile *shared, const char *name);
void pm_source_close(PmSource *source);

Dwarf *pm_source_dwarf(const PmSource *source);

/* What DWARF says of a run of addresses. It belongs to the source. */
typedef struct {
    const PmInlineFrame *frame; /* the innermost; NULL if no function is known */
    const char *file;
    int line;
    guint64 end;
    /* It depends on a .dwo file or on a limit, so another reading of the file may differ. */
    gboolean is_provisional;
} PmSourceRow;

/*
 * The row that holds `address`. `search` is for split DWARF; if it is NULL, such a unit is not
 * read. `symbols` is the binary's table of functions, the same in each call.
 */
PmSourceRow pm_source_lookup(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                             guint64 address);

/* Addresses that belong to one unit, or to none. Spans do not overlap, and leave no gaps. */
typedef struct {
    PmRange range;
    guint64 unit; /* its offset; 0 for none */
} PmSourceSpan;

PmSourceSpan pm_source_span(PmSource *source, guint64 address);

/* An estimate of the memory that the units read so far take until the source is closed. */
guint64 pm_source_memory(const PmSource *source);
