/* The anonymous mappings of a traced process, which can be unmapped in parts. */
#pragma once

#include "heap/trace/live_blocks.h"

/* A tree whose keys are PmBlock, by address. */
GTree *pm_live_mappings_create(void);

/* Its range must be free. */
void pm_live_mappings_add(GTree *mappings, const PmBlock *block);

/* Takes out one piece of what lies in the range, while there is any. */
gboolean pm_live_mappings_take(GTree *mappings, guint64 start, guint64 end, PmBlock *piece);
