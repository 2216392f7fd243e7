/*
 * Divides the daemon's budget among its containers. When it is short, GDB keeps a third and they
 * take turns with that; then bursts shorten; and only then do wakes thin out. Busy containers
 * have an equal claim to wakes, and a claim to bursts by the CPU time that they use. Idle ones
 * share a tenth, and whatever is left.
 */
#pragma once

#include <glib.h>

enum { PM_COST_HISTORY = 5 };

/* The latest values of a cost, in nanoseconds. It starts as zeros. */
typedef struct {
    gint64 recent[PM_COST_HISTORY];
    guint count;
} PmCost;

void pm_cost_note(PmCost *cost, gint64 value);

typedef struct {
    double cores;
    PmCost wake;    /* without GDB and bursts */
    PmCost gdb;     /* what it adds to a wake */
    PmCost instant; /* of a burst */
    /* What pm_allot makes of those. */
    gint64 period;
    double gdb_chance; /* the part of its wakes that have GDB */
    gint64 burst;      /* what the bursts of one wake may cost */
    gint64 wake_cost, instant_cost;
    gboolean is_short; /* it gets less than it could use */
} PmAllotment;

typedef struct {
    double rate; /* the part of a CPU to spend */
    gint64 interval;
    gint64 longest_burst; /* 0 for none */
    gboolean takes_turns; /* with GDB; else its cost, if any, is part of each wake's */
    double max_overhead;
} PmAllotmentRules;

/* `all` holds PmAllotment. */
void pm_allot(const GPtrArray *all, const PmAllotmentRules *rules);

/* The mean gap within a burst, for a process that uses so many cores. */
gint64 pm_burst_period(double cores, gint64 instant_cost, double max_overhead);
