#include "base/ranges.h"

#include "base/text.h"

static int compare_starts(const void *a, const void *b)
{
    return PM_COMPARE(((const PmRange *)a)->start, ((const PmRange *)b)->start);
}

void pm_ranges_sort(GArray *table)
{
    g_array_sort(table, compare_starts);
}

const void *pm_ranges_before(const GArray *table, guint64 address)
{
    gsize size = g_array_get_element_size((GArray *)table);
    gsize low = 0, high = table->len;
    while (low < high) {
        gsize middle = low + (high - low) / 2;
        if (((const PmRange *)(table->data + middle * size))->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? table->data + (low - 1) * size : NULL;
}

const void *pm_ranges_at_or_after(const GArray *table, guint64 address)
{
    gsize size = g_array_get_element_size((GArray *)table);
    const char *found = pm_ranges_before(table, address);
    if (found && address < ((const PmRange *)found)->end)
        return found;
    gsize next = found ? (gsize)(found - table->data) / size + 1 : 0;
    return next < table->len ? table->data + next * size : NULL;
}

const void *pm_ranges_find(const GArray *table, guint64 address)
{
    const PmRange *range = pm_ranges_before(table, address);
    return range && address < range->end ? range : NULL;
}
