/* Numbers items from 0, in the order in which they first come. */
#pragma once

#include <glib.h>

/* Returns whether the item is new to the table, which holds each index plus one. */
static inline gboolean pm_index_assign(GHashTable *indexes, const void *item, guint *index)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, item));
    *index = place > 0 ? place - 1 : g_hash_table_size(indexes);
    return place == 0 && g_hash_table_insert(indexes, (void *)item, GUINT_TO_POINTER(*index + 1));
}

/* Two numbers as one item. A table's hash is the lower half, so both go into that. */
static inline void *pm_index_pair(guint first, guint second)
{
    return GSIZE_TO_POINTER((gsize)second << 32 | (first ^ second * 0x9e3779b1U));
}
