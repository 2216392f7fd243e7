/*
 * The gaps between the instants of a recording or a burst.
 *
 * While pmprof works on one capture, it cannot take the next, and that work lasts longer if it
 * found a thread running. If the next gap began when the work ended, the code that follows a wait
 * would be sampled more often than the code that follows other code. So every gap begins with the
 * same dead time, which nearly all wakes fit into, and only the rest is exponential.
 */
#pragma once

#include "capture/preempt_timer.h"

typedef struct {
    GRand *random;
    const PmTracer *tracer;
    gint64 dead_time;
    gint64 lateness;  /* what wakes took beyond that, and later gaps have yet to make up for */
    guint64 missed;   /* wakes for which the lateness has been written off */
    gint64 unsampled; /* the time of those, which the next few dozen instants divide among them */
    /* Of the latest gap. */
    gint64 period;        /* its mean: as wanted, or more if the dead time is long */
    gint64 stands_for;    /* that, and its part of the time of missed wakes */
    PmPreemptDelay delay; /* its end, for pm_sampler_await_instant */
    gint64 waited;        /* by the tracer, before it */
} PmGaps;

/* The first gap begins now. */
void pm_gaps_init(PmGaps *gaps, const PmTracer *tracer);
void pm_gaps_deinit(PmGaps *gaps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmGaps, pm_gaps_deinit)

/* Draws a gap, and returns until when the caller should sleep before it awaits `delay`. */
gint64 pm_gaps_draw(PmGaps *gaps, gint64 wanted_period);

/* For when the captures of an instant have been taken. */
void pm_gaps_note_wake(PmGaps *gaps);
