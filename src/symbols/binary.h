/*
 * An executable or library with all that is known about its code. Each table is built when it is
 * first needed. Addresses are link-time ones.
 */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/debug_info.h"
#include "symbols/go_table.h"

typedef struct PmBinary PmBinary;

/* Shares binaries between processes, by build ID. */
typedef struct PmBinaries PmBinaries;

/* `debug_dirs` may be NULL, and must outlive the result. */
PmBinaries *pm_binaries_create(char **debug_dirs);
void pm_binaries_destroy(PmBinaries *binaries);

/* For binaries that are adopted from now on. `cache` may be NULL, and must outlive them. */
void pm_binaries_use_cache(PmBinaries *binaries, PmSymbolCache *cache);

/* Adds what they have read to the cache: see pm_debug_info_save. They stay open until then. */
void pm_binaries_save(PmBinaries *binaries, gint64 deadline);

/* Takes `file`, which `process` maps as `path`. Returns a reference. */
PmBinary *pm_binaries_adopt(PmBinaries *binaries, PmElfFile *file, const PmProcess *process,
                            const char *path);
PmBinary *pm_binary_ref(PmBinary *binary);
void pm_binary_unref(PmBinary *binary);

/* The file is mapped, so its bytes change if it is written over in place. */
gboolean pm_binary_is_intact(const PmBinary *binary);

const PmElfFile *pm_binary_file(const PmBinary *binary);
const PmElfFile *pm_binary_debug_file(const PmBinary *binary); /* may be NULL */
PmDebugInfo *pm_binary_debug_info(const PmBinary *binary);

/* The unwind rules at `address`, to be freed with free; NULL if there are none. */
Dwarf_Frame *pm_binary_unwind_row(PmBinary *binary, guint64 address);

/* Fails unless `address` is in Go code. */
gboolean pm_binary_go_function(const PmBinary *binary, guint64 address, PmGoFunction *function);

/* Where the function that holds `address` starts; 0 if that is not known. */
guint64 pm_binary_function_start(PmBinary *binary, guint64 address);

/*
 * As pm_position_list_of, and never empty. The symbol table has the last word on the function.
 * Split DWARF is looked for in the root of `process`, which maps the binary as `path`.
 */
GArray *pm_binary_describe(PmBinary *binary, const PmProcess *process, const char *path,
                           guint64 address);

/* Likewise without DWARF, and so with one position. */
GArray *pm_binary_describe_by_symbols(PmBinary *binary, guint64 address);

/* A sorted table of PmSymbol. A thread-local's place is its offset in the binary's block. */
const GArray *pm_binary_variables(PmBinary *binary, gboolean thread_local);

/* A table by address, for what the unwinder works out. It frees its values with g_free. */
GHashTable *pm_binary_unwind_cache(const PmBinary *binary);
