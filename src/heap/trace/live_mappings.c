#include "heap/trace/live_mappings.h"

#include "base/text.h"

static guint64 end_of(const PmBlock *block)
{
    return block->address + block->size;
}

static int compare_blocks(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return PM_COMPARE(((const PmBlock *)a)->address, ((const PmBlock *)b)->address);
}

GTree *pm_live_mappings_create(void)
{
    return g_tree_new_full(compare_blocks, NULL, g_free, NULL);
}

void pm_live_mappings_add(GTree *mappings, const PmBlock *block)
{
    PmBlock *copy = g_memdup2(block, sizeof *block);
    g_tree_replace(mappings, copy, copy);
}

static int locate(const void *key, const void *data)
{
    const guint64 *range = data;
    return range[1] <= ((const PmBlock *)key)->address ? -1 : range[0] >= end_of(key);
}

/* The call is counted with what stays. */
static void put_back(GTree *mappings, PmBlock *piece, guint64 start, guint64 end)
{
    if (start >= end)
        return;
    PmBlock rest = *piece;
    rest.address = start;
    rest.size = end - start;
    piece->is_part = TRUE;
    pm_live_mappings_add(mappings, &rest);
}

gboolean pm_live_mappings_take(GTree *mappings, guint64 start, guint64 end, PmBlock *piece)
{
    const PmBlock *found =
        start < end ? g_tree_search(mappings, locate, (guint64[]){start, end}) : NULL;
    if (!found)
        return FALSE;
    *piece = *found;
    g_tree_remove(mappings, piece);
    guint64 first = piece->address, last = end_of(piece);
    put_back(mappings, piece, first, start);
    put_back(mappings, piece, end, last);
    piece->address = MAX(first, start);
    piece->size = MIN(last, end) - MAX(first, start);
    return TRUE;
}
