/*
 * The gaps between the instants of a recording.
 *
 * While pmprof works on one capture, it cannot take the next, and that work lasts longer if it
 * found a thread running. If the next gap began when the work ended, the code that follows a wait
 * would be sampled more often than the code that follows other code. So every gap begins with the
 * same dead time, which nearly all wakes fit into, and only the rest is exponential.
 */
#pragma once

#include <glib.h>

/* Starts as zeros. */
typedef struct {
    gint64 dead_time;
    gint64 lateness; /* what wakes took beyond that, and later gaps have yet to make up for */
    guint64 missed;  /* wakes for which the lateness has been written off */
} PmGaps;

typedef struct {
    gint64 period; /* the mean of the whole gap: as wanted, or more if the dead time is long */
    gint64 mean;   /* of its exponential part */
} PmGap;

PmGap pm_gaps_next(PmGaps *gaps, gint64 wanted_period);

/*
 * `work` is the time from an instant until pmprof was ready for the next, less its waits for
 * threads that were not running. `lateness` is by how much the gap was longer than drawn.
 */
void pm_gaps_note_wake(PmGaps *gaps, gint64 work, gint64 lateness);
