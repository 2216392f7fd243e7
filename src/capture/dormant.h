/*
 * Spares a capture of running threads its look at each of many that hardly ever run. The process's
 * CPU clock is the sum of its threads', so it shows whether any of them has.
 *
 * It lags by up to a tick, in which such a thread is missed. So they are spared only while they
 * use next to nothing beside the others.
 */
#pragma once

#include "capture/thread_copy.h"

/* Starts as zeros. */
typedef struct {
    gint64 of_dormant; /* the process's CPU time less that of the active threads */
    guint count;       /* of the dormant threads then */
    gint64 all;
    double used_by_dormant, used_by_all; /* sums that fade */
} PmDormantThreads;

/* Decides that the pass's dormant threads sleep on, if it can be told so. */
void pm_dormant_threads_decide(PmDormantThreads *dormant, PmPass *pass);
