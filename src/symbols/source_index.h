/* A file of the symbol cache: the blocks (source_block.h) that are known of one binary. */
#pragma once

#include "base/ranges.h"
#include "symbols/symbol_cache.h"

typedef struct PmSourceIndex PmSourceIndex;

/* It is empty if the file is missing or damaged. Both arguments must outlive it. */
PmSourceIndex *pm_source_index_open(const PmSymbolCache *cache, const char *key);
void pm_source_index_close(PmSourceIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSourceIndex, pm_source_index_close)

gboolean pm_source_index_is_empty(const PmSourceIndex *index);

/* Whether it had a block for `address` when it was opened, intact or not. */
gboolean pm_source_index_has(const PmSourceIndex *index, guint64 address);

/* As pm_position_list_of. NULL if it has no intact block for `address`. */
GArray *pm_source_index_lookup(const PmSourceIndex *index, guint64 address);

/* For the cache's writer: begins a new file, with the old one's blocks if `keeps`. */
gboolean pm_source_index_begin(PmSourceIndex *index, gboolean keeps);

/* Fails if the file would grow past `max_bytes`, or cannot be written. */
gboolean pm_source_index_add(PmSourceIndex *index, PmRange range, GBytes *block, guint64 max_bytes);

/* Replaces the old file, if anything was added. */
void pm_source_index_commit(PmSourceIndex *index);
