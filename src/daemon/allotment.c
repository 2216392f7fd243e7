#include "daemon/allotment.h"

#include "base/clock.h"
#include "base/text.h"
#include "daemon/cpu_use.h"
#include "sampler/schedule.h"

#include <math.h>
#include <stdlib.h>

/* Until they have been measured. */
#define USUAL_GDB_COST (500 * PM_MILLISECOND)
#define USUAL_INSTANT_COST (300 * PM_MICROSECOND)

/* A first wake may read debug information, which the later ones need not. */
#define MOST_FIRST_COST (200 * PM_MILLISECOND)

#define GDB_SHARE (1.0 / 3)
#define IDLE_SHARE 0.1

/* A burst shortens to this part of a wake's cost, and no further: it gives most of the samples. */
#define LEAST_BURST 0.25

/* As parts of a CPU. */
typedef struct {
    double got, wanted, weight;
} Claim;

void pm_cost_note(PmCost *cost, gint64 value)
{
    cost->recent[cost->count++ % PM_COST_HISTORY] = value;
}

static int compare_costs(const void *a, const void *b)
{
    return PM_COMPARE(*(const gint64 *)a, *(const gint64 *)b);
}

/* The lower median, so that a cost counts once it has come twice. */
static gint64 typical(PmCost cost, gint64 otherwise)
{
    guint count = MIN(cost.count, PM_COST_HISTORY);
    qsort(cost.recent, count, sizeof *cost.recent, compare_costs);
    return count > 0 ? MAX(cost.recent[(count - 1) / 2], 1) : otherwise;
}

gint64 pm_burst_period(double cores, gint64 instant_cost, double max_overhead)
{
    /* As in a recording: 99 samples for a second on a CPU, at most 499 instants, and 5%. */
    const double samples = 99, most_instants = 499, overhead = 0.05;
    double period = fmax(fmin(cores, 1) / samples, 1 / most_instants) * PM_SECOND;
    return (gint64)fmax(period, (double)instant_cost / fmax(overhead, max_overhead));
}

/* Raises each claim by its weight, up to what it wants, until `amount` has been given out. */
static void fill(Claim *claims, guint count, double amount)
{
    const double negligible = 1e-12;
    for (gboolean is_any_met = TRUE; is_any_met && amount > negligible;) {
        double weights = 0, offered = amount;
        for (guint i = 0; i < count; i++)
            weights += claims[i].got < claims[i].wanted ? claims[i].weight : 0;
        is_any_met = FALSE;
        for (Claim *claim = claims; weights > 0 && claim < claims + count; claim++) {
            if (claim->got >= claim->wanted)
                continue;
            double got = fmin(claim->got + offered * claim->weight / weights, claim->wanted);
            is_any_met |= got == claim->wanted;
            amount -= got - claim->got;
            claim->got = got;
        }
    }
}

static gboolean is_busy(const PmAllotment *each)
{
    return each->cores >= PM_BUSY_CORES;
}

/* An idle container gets something only once the busy ones have what they want. */
static double precedence(const PmAllotment *each, double if_busy)
{
    const double next_to_nothing = 1e-9;
    return is_busy(each) ? if_busy : next_to_nothing;
}

/* One that has had no wake is taken to be like the others, or free. */
static void estimate_costs(const GPtrArray *all)
{
    gint64 sum = 0, known = 0;
    for (guint i = 0; i < all->len; i++) {
        PmAllotment *each = all->pdata[i];
        each->wake_cost =
            MIN(typical(each->wake, 0), each->wake.count == 1 ? MOST_FIRST_COST : G_MAXINT64);
        each->instant_cost =
            typical(each->instant, (gint64)(USUAL_INSTANT_COST * fmax(each->cores, 1)));
        sum += MIN(each->wake_cost, MOST_FIRST_COST);
        known += each->wake.count > 0;
    }
    for (guint i = 0; i < all->len; i++)
        if (((PmAllotment *)all->pdata[i])->wake.count == 0)
            ((PmAllotment *)all->pdata[i])->wake_cost = MAX(sum / MAX(known, 1), 1);
}

/* What a wake's burst costs at its full length. */
static double full_burst(const PmAllotment *each, const PmAllotmentRules *rules)
{
    return is_busy(each)
               ? (double)rules->longest_burst * (double)each->instant_cost /
                     (double)pm_burst_period(each->cores, each->instant_cost, rules->max_overhead)
               : 0;
}

static double least_wake(const PmAllotment *each, const PmAllotmentRules *rules)
{
    return (double)each->wake_cost +
           fmin(LEAST_BURST * (double)each->wake_cost, full_burst(each, rules));
}

static void allot_wakes(const GPtrArray *all, const PmAllotmentRules *rules, Claim *claims,
                        double rate)
{
    double interval = (double)rules->interval, busy = 0, left = rate;
    for (guint i = 0; i < all->len; i++)
        busy += is_busy(all->pdata[i]);
    for (guint i = 0; i < all->len; i++) {
        const PmAllotment *each = all->pdata[i];
        double share = is_busy(each) ? (1 - IDLE_SHARE) / busy : IDLE_SHARE / (all->len - busy);
        left -= claims[i].got = fmin(least_wake(each, rules) / interval, share * rate);
    }
    fill(claims, all->len, left);
    for (guint i = 0; i < all->len; i++) {
        PmAllotment *each = all->pdata[i];
        double period = CLAMP(least_wake(each, rules) / claims[i].got, interval,
                              fmax(PM_LONGEST_PERIOD, interval));
        each->period = llround(period);
        each->burst = (gint64)CLAMP(claims[i].got * period - (double)each->wake_cost, 0,
                                    full_burst(each, rules));
        each->is_short = claims[i].got < claims[i].wanted;
    }
}

static double gdb_rate(const PmAllotment *each, gint64 period)
{
    return (double)typical(each->gdb, USUAL_GDB_COST) / (double)period;
}

static void allot_gdb(const GPtrArray *all, Claim *claims, double rate)
{
    for (guint i = 0; i < all->len; i++) {
        const PmAllotment *each = all->pdata[i];
        claims[i] = (Claim){0, gdb_rate(each, each->period), precedence(each, 1)};
    }
    fill(claims, all->len, rate);
    for (guint i = 0; i < all->len; i++)
        ((PmAllotment *)all->pdata[i])->gdb_chance = claims[i].got / claims[i].wanted;
}

void pm_allot(const GPtrArray *all, const PmAllotmentRules *rules)
{
    g_autofree Claim *claims = g_new0(Claim, all->len);
    double for_wakes = 0, for_gdb = 0;
    estimate_costs(all);
    for (guint i = 0; i < all->len; i++) {
        const PmAllotment *each = all->pdata[i];
        claims[i] = (Claim){
            0, ((double)each->wake_cost + full_burst(each, rules)) / (double)rules->interval,
            precedence(each, each->cores)};
        for_wakes += claims[i].wanted;
        for_gdb += rules->takes_turns ? gdb_rate(each, rules->interval) : 0;
    }
    for_gdb = fmin(for_gdb, fmax(GDB_SHARE * rules->rate, rules->rate - for_wakes));
    allot_wakes(all, rules, claims, rules->rate - for_gdb);
    allot_gdb(all, claims, for_gdb);
}
