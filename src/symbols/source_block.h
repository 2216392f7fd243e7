/* The rows of a range of addresses, packed so that they can be read without the DWARF. */
#pragma once

#include "symbols/source.h"

/* NULL if a row is provisional, or there is too much text. */
GBytes *pm_source_block_pack(PmSource *source, const GArray *symbols, PmRange range);

/* As pm_position_list_of. NULL if the block is damaged, or does not hold `address`. */
GArray *pm_source_block_lookup(GBytes *block, guint64 address);
