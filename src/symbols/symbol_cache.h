/*
 * A private directory of files that spare later processes the reading of debug information. A file
 * is replaced whole, by one writer at a time, so readers need no lock. Any failure is a miss.
 */
#pragma once

#include "base/atomic_file.h"
#include "symbols/elf_file.h"

typedef struct PmSymbolCache PmSymbolCache;

/* Its files take at most `max_bytes`. NULL unless `path` is, or can be made, this user's alone. */
PmSymbolCache *pm_symbol_cache_open(const char *path, guint64 max_bytes);
void pm_symbol_cache_close(PmSymbolCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSymbolCache, pm_symbol_cache_close)

/*
 * The key for what this pmprof reads from these very files, of which any may be NULL. A copy has
 * another key, since anyone can copy a build ID. NULL if a file exists only in memory.
 */
char *pm_symbol_cache_key(const PmElfFile *const *files, gsize count);

/* Opens a file and marks it as in use. Returns -1 if there is none. */
int pm_symbol_cache_read(const PmSymbolCache *cache, const char *key);

/* Makes this process the writer. It fails rather than wait. */
gboolean pm_symbol_cache_lock(PmSymbolCache *cache);
void pm_symbol_cache_unlock(PmSymbolCache *cache);

/* For the writer: how large the file of `key` may be, without the loss of one that is in use. */
guint64 pm_symbol_cache_room(const PmSymbolCache *cache, const char *key);

/* For the writer: begins a file, or returns NULL. */
PmAtomicFile *pm_symbol_cache_create(const PmSymbolCache *cache, const char *key);

/* Publishes a file that fits the room. Those that were used longest ago make way for it. */
void pm_symbol_cache_publish(const PmSymbolCache *cache, const char *key, const PmAtomicFile *file);

/* A small answer of a fixed size to a question about the files of `key`. It needs no lock. */
gboolean pm_symbol_cache_recall(const PmSymbolCache *cache, const char *key, const char *question,
                                void *answer, gsize size);
void pm_symbol_cache_remember(PmSymbolCache *cache, const char *key, const char *question,
                              const void *answer, gsize size);
