/* The blocks that a traced process has not yet freed, by address. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    guint64 address; /* never 0 */
    guint64 size;
    gint64 born;
    guint32 site;
    guint32 call; /* its number among the site's, which may have wrapped */
    guint32 thread;
    bool is_by_chance;
    bool is_part; /* of a mapping whose call another part counts */
} PmBlock;

typedef struct PmLiveBlocks PmLiveBlocks;

PmLiveBlocks *pm_live_blocks_create(void);
void pm_live_blocks_destroy(PmLiveBlocks *blocks);

/* The block at `address`; or a new one, for the caller to fill in, whose address is still 0. */
PmBlock *pm_live_blocks_place(PmLiveBlocks *blocks, guint64 address);

/* The result is valid until the next change. */
const PmBlock *pm_live_blocks_find(PmLiveBlocks *blocks, guint64 address);

/* For what pm_live_blocks_find has just given. */
void pm_live_blocks_remove(PmLiveBlocks *blocks, const PmBlock *block);

void pm_live_blocks_visit(const PmLiveBlocks *blocks, void (*visit)(const PmBlock *, void *data),
                          void *data);
