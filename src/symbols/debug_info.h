/* A binary's DWARF, which is opened only for what the symbol cache does not know. */
#pragma once

#include "symbols/source.h"
#include "symbols/symbol_cache.h"

typedef struct PmDebugInfo PmDebugInfo;

/*
 * `debug` is the debug file of `file`; it and `cache` may be NULL. They must outlive the result, as
 * must `name`, which is for messages.
 */
PmDebugInfo *pm_debug_info_create(const PmElfFile *file, const PmElfFile *debug, const char *name,
                                  const PmDebugSearch *search, PmSymbolCache *cache);
void pm_debug_info_destroy(PmDebugInfo *info);

/* Whether a lookup can take a tenth of a second or more. */
gboolean pm_debug_info_is_large(const PmDebugInfo *info);

/* Works out an answer from DWARF alone. It finds `answer` zeroed. */
typedef void (*PmDwarfQuery)(Dwarf *dwarf, const void *data, void *answer);

/* Runs `query`, unless the cache has the answer to `question`. Without DWARF it is all zeros. */
void pm_debug_info_ask(PmDebugInfo *info, const char *question, PmDwarfQuery query,
                       const void *data, void *answer, gsize size);

/* Its .debug_frame, or NULL. */
Dwarf_CFI *pm_debug_info_cfi(PmDebugInfo *info);

/* As pm_position_list_of, with the arguments of pm_source_lookup. */
GArray *pm_debug_info_lookup(PmDebugInfo *info, const PmDebugSearch *search, const GArray *symbols,
                             guint64 address);

/*
 * Adds the code around each miss to the cache. If misses recur or were slow, it goes on with the
 * rest of the binary, for a multiple of their CPU time. It stops at `deadline`.
 */
void pm_debug_info_save(PmDebugInfo *info, const GArray *symbols, gint64 deadline);
