/* A table of address ranges. An element of the GArray begins with a PmRange. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 start, end;
} PmRange;

void pm_ranges_sort(GArray *table);

/* In a sorted table, the last element that starts at or before `address`, or NULL. */
const void *pm_ranges_before(const GArray *table, guint64 address);

/* In a sorted table without overlaps, the first element that ends after `address`, or NULL. */
const void *pm_ranges_at_or_after(const GArray *table, guint64 address);

/* The element that holds `address`, or NULL. */
const void *pm_ranges_find(const GArray *table, guint64 address);
