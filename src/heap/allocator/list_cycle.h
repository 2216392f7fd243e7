/* Tells that a linked list in a target runs in a circle, with no memory of each step. */
#pragma once

#include <glib.h>

/* It starts as zeros. */
typedef struct {
    guint64 mark, steps;
} PmCycle;

/* Give it each address in turn. By Brent's method, it answers within three rounds. */
static inline gboolean pm_cycle_closes(PmCycle *cycle, guint64 address)
{
    if (cycle->steps > 0 && address == cycle->mark)
        return TRUE;
    if ((cycle->steps & (cycle->steps + 1)) == 0)
        cycle->mark = address;
    cycle->steps++;
    return FALSE;
}
