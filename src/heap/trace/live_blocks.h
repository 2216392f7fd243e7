/* The blocks that a traced process has not yet freed, by address. */
#pragma once

#include <glib.h>

enum { PM_BLOCK_ADDRESS_BITS = 48, PM_BLOCK_SIZE_BITS = 48 };

typedef struct {
    guint64 address : PM_BLOCK_ADDRESS_BITS; /* never 0 */
    guint64 thread : 16;
    guint64 size : PM_BLOCK_SIZE_BITS;
    guint64 is_by_chance : 1;
    guint64 is_part : 1; /* of a mapping whose call another part counts */
    gint64 born;
    guint32 site;
    guint32 call; /* its number among the site's, which may have wrapped */
} PmBlock;

typedef struct PmLiveBlocks PmLiveBlocks;

PmLiveBlocks *pm_live_blocks_create(void);
void pm_live_blocks_destroy(PmLiveBlocks *blocks);

/* There must be none at its address. */
void pm_live_blocks_add(PmLiveBlocks *blocks, const PmBlock *block);

/* The result is valid until the next change. */
const PmBlock *pm_live_blocks_find(PmLiveBlocks *blocks, guint64 address);

gboolean pm_live_blocks_take(PmLiveBlocks *blocks, guint64 address, PmBlock *block);

void pm_live_blocks_visit(const PmLiveBlocks *blocks, void (*visit)(const PmBlock *, void *data),
                          void *data);
