/* A small table for each region of addresses: it stays in the cache, and grows without a spike. */
#include "heap/trace/live_blocks.h"

enum { REGION_BITS = 18, LEAST_BITS = 1 };

/* Open addressing, with linear probing. */
typedef struct {
    guint bits, count;
    PmBlock *blocks;
} Region;

struct PmLiveBlocks {
    GHashTable *regions;
    guint64 last_number;
    Region *last; /* only this one may be empty */
};

static void region_destroy(void *region)
{
    g_free(((Region *)region)->blocks);
    g_free(region);
}

PmLiveBlocks *pm_live_blocks_create(void)
{
    PmLiveBlocks *blocks = g_new0(PmLiveBlocks, 1);
    blocks->regions = g_hash_table_new_full(NULL, NULL, NULL, region_destroy);
    return blocks;
}

void pm_live_blocks_destroy(PmLiveBlocks *blocks)
{
    g_hash_table_unref(blocks->regions);
    g_free(blocks);
}

static Region *region_of(PmLiveBlocks *blocks, guint64 address)
{
    guint64 number = address >> REGION_BITS;
    if (blocks->last && blocks->last_number == number)
        return blocks->last;
    if (blocks->last && blocks->last->count == 0)
        g_hash_table_remove(blocks->regions, GSIZE_TO_POINTER(blocks->last_number));
    blocks->last_number = number;
    if ((blocks->last = g_hash_table_lookup(blocks->regions, GSIZE_TO_POINTER(number))))
        return blocks->last;
    blocks->last = g_new(Region, 1);
    *blocks->last = (Region){LEAST_BITS, 0, g_new0(PmBlock, 1 << LEAST_BITS)};
    g_hash_table_insert(blocks->regions, GSIZE_TO_POINTER(number), blocks->last);
    return blocks->last;
}

static guint home_of(const Region *region, guint64 address)
{
    guint32 hash = (guint32)(address >> 3) * 0x9e3779b1U;
    return ((hash ^ hash >> 15) * 0x85ebca6bU) >> (32 - region->bits);
}

/* Where the block is, or where it would go. */
static PmBlock *place_of(const Region *region, guint64 address)
{
    guint mask = (1U << region->bits) - 1, i = home_of(region, address);
    while (region->blocks[i].address != 0 && region->blocks[i].address != address)
        i = (i + 1) & mask;
    return &region->blocks[i];
}

static void resize(Region *region, guint bits)
{
    g_autofree PmBlock *before = region->blocks;
    guint count = 1U << region->bits;
    region->bits = bits;
    region->blocks = g_new0(PmBlock, 1U << bits);
    for (guint i = 0; i < count; i++)
        if (before[i].address != 0)
            *place_of(region, before[i].address) = before[i];
}

PmBlock *pm_live_blocks_place(PmLiveBlocks *blocks, guint64 address)
{
    Region *region = region_of(blocks, address);
    if ((region->count + 1) * 4 > 3U << region->bits)
        resize(region, region->bits + (region->bits < 6 ? 2 : 1));
    PmBlock *place = place_of(region, address);
    region->count += place->address == 0;
    return place;
}

const PmBlock *pm_live_blocks_find(PmLiveBlocks *blocks, guint64 address)
{
    const PmBlock *block = place_of(region_of(blocks, address), address);
    return block->address != 0 ? block : NULL;
}

void pm_live_blocks_remove(PmLiveBlocks *blocks, const PmBlock *block)
{
    Region *region = blocks->last;
    guint mask = (1U << region->bits) - 1, gap = (guint)(block - region->blocks);
    region->count--;
    /* Those that had to pass the gap move back into it. */
    for (guint i = (gap + 1) & mask; region->blocks[i].address != 0; i = (i + 1) & mask) {
        if (((i - home_of(region, region->blocks[i].address)) & mask) >= ((i - gap) & mask)) {
            region->blocks[gap] = region->blocks[i];
            gap = i;
        }
    }
    region->blocks[gap].address = 0;
}

void pm_live_blocks_visit(const PmLiveBlocks *blocks, void (*visit)(const PmBlock *, void *data),
                          void *data)
{
    GHashTableIter regions;
    g_hash_table_iter_init(&regions, blocks->regions);
    for (void *value; g_hash_table_iter_next(&regions, NULL, &value);) {
        const Region *region = value;
        for (guint i = 0; i < 1U << region->bits; i++)
            if (region->blocks[i].address != 0)
                visit(&region->blocks[i], data);
    }
}
