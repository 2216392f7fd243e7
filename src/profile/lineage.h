/*
 * A lineage is a series of processes of one service, each of which replaced the one before. Their
 * heaps were never there together, so they are averaged as one process's dumps are, and not summed.
 */
#pragma once

#include "profile/id.h"

/* What the captures of a process tell of its life. */
typedef struct {
    PmId process, service, host;
    gint64 first_us, last_us, captures;
    gboolean is_drawn;    /* it was one of a few that were picked, so it can have lived unseen */
    gint64 dumps;         /* the selected ones */
    gint64 lineage_dumps; /* those of its whole lineage */
} PmLifetime;

/*
 * Sets `lineage_dumps` in each PmLifetime, and returns how many of the processes replaced another.
 * Processes that may have run side by side stay apart.
 */
guint pm_lineages_find(GArray *lifetimes);
