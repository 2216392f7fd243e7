/* Which of a container's processes a wake captures. */
#pragma once

#include <glib.h>

typedef struct {
    int pid;
    double cores;  /* that it has used of late */
    double weight; /* how many processes it stands for */
} PmChoice;

/*
 * Keeps at most `most` of `choices` (PmChoice), in random order, and sets their weights. Busy and
 * idle ones are drawn apart. With `spares_idle`, one idle process stands for all beside busy ones.
 */
void pm_choose_targets(GArray *choices, guint most, gboolean spares_idle, GRand *random);
