/*
 * The variance is built up from samples to captures to processes and hosts, and never shrinks on
 * the way. Each step takes the larger of what the two sides show on their own and what they show
 * pooled, since a small side that happens to lack a function shows no variance at all.
 */
#include "diff/estimate.h"

#include "diff/cluster_variance.h"
#include "diff/heap_variance.h"
#include "diff/t_distribution.h"

#include <math.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B };

typedef struct {
    double ratio[PM_SIDES], stable_ratio[PM_SIDES];
    double samples;
    double side[PM_SIDES]; /* each side's variance between captures */
    double unpaired;       /* of the difference, if the sides shared no capture */
    double within;         /* of the difference, between captures */
    double between;        /* what processes and hosts add */
    double service_between;
    PmId service;
    double freedom;
} Tally;

static void add_up(const PmDesign *design, const PmFeatures *features, int side, Tally *tallies)
{
    const GPtrArray *entries = design->profile[side]->entries;
    /* Unsampled time counts as the samples that it would have had. */
    double each = design->profile[side]->value / (double)design->profile[side]->samples;
    for (guint i = 0; i < entries->len; i++) {
        const PmEntry *entry = entries->pdata[i];
        double ratio = entry->value / design->base[side];
        double samples = pm_design_is_heap(design) ? entry->value / design->sample[side]
                         : entry->samples > 0      ? (double)entry->samples
                                                   : entry->value / each;
        gboolean is_stable = !design->is_stable[side] || design->is_stable[side][i];
        for (const guint *end, *at = pm_features_of(features, side, i, &end); at < end; at++) {
            tallies[*at].ratio[side] += ratio;
            tallies[*at].stable_ratio[side] += is_stable ? ratio : 0;
            tallies[*at].samples += samples;
        }
    }
}

static double sample_variance(const PmDesign *design, int side, double ratio, double stable_ratio)
{
    /* An empty heap counts as one byte, and an empty lock profile as one sample. */
    const PmProfile *profile = design->profile[side];
    double least =
        pm_design_is_heap(design) ? 1 : design->base[side] / (double)MAX(profile->captures, 1);
    double all = (profile->value ?: least) / design->base[side];
    /* A process has so many threads to share out, but not so many bytes or waiters. */
    gboolean is_open_ended = pm_design_is_heap(design) || pm_type_is_of_locks(profile->type);
    double each = design->normalization == PM_NORMALIZE_CAPTURE
                      ? ratio * (is_open_ended ? all : all - ratio)
                      : all * ratio * (1 - 2 * stable_ratio + ratio);
    return design->draw[side] * fmax(each, 0);
}

static double blend(const double value[PM_SIDES], double weight_of_a)
{
    return weight_of_a * value[A] + (1 - weight_of_a) * value[B];
}

/* `cluster_variance` is zeroed if there are no captures. */
static void vary_within(const PmDesign *design, const PmClusterVariance *cluster_variance,
                        Tally *tally)
{
    double weight = design->draw[B] / (design->draw[A] + design->draw[B]);
    double ratio = blend(tally->ratio, weight), stable_ratio = blend(tally->stable_ratio, weight);
    double own = 0, pooled = 0, seen = 0, expected = 0;
    for (int side = 0; side < PM_SIDES; side++) {
        double independent =
            sample_variance(design, side, tally->ratio[side], tally->stable_ratio[side]);
        tally->side[side] = design->profile[side]->sample_clusters && !pm_design_is_heap(design)
                                ? cluster_variance->variance[side]
                                : independent;
        own += independent;
        pooled += sample_variance(design, side, ratio, stable_ratio);
        seen += tally->side[side] / pow(design->draw[side], 2);
        expected += independent / pow(design->draw[side], 2);
    }
    double lockstep = expected > 0 ? seen / expected : 1;
    tally->unpaired =
        fmax(fmax(own, pooled), fmax(tally->side[A] + tally->side[B], lockstep * pooled));
    /* A few captures that agree perfectly are still only a few. */
    double luck = pow(tally->ratio[B] - tally->ratio[A], 2) /
                  (1 / design->capture[A] + 1 / design->capture[B]);
    tally->within =
        fmax(fmax(own, pooled), tally->unpaired - 2 * cluster_variance->covariance) + luck;
    tally->freedom =
        design->captures.freedom >= PM_FEW_CAPTURES ? design->captures.freedom : INFINITY;
}

static void vary_captures(const PmDesign *design, PmVarianceEstimator *estimator, Tally *tallies)
{
    g_autoptr(GArray) captures = pm_variance_estimator_measure(estimator, &design->captures);
    for (guint i = 0; i < captures->len; i++) {
        const PmClusterVariance *cluster_variance = &g_array_index(captures, PmClusterVariance, i);
        vary_within(design, cluster_variance, &tallies[cluster_variance->feature]);
    }
}

static void vary_dumps(const PmDesign *design, const PmFeatures *features, Tally *tallies)
{
    const double as_good_as_known = 1000;
    g_autofree PmHeapVariance *heap_variances = pm_heap_variances_measure(design, features);
    for (guint i = 0; i < features->count; i++) {
        tallies[i].within += heap_variances[i].variance;
        tallies[i].unpaired += heap_variances[i].variance;
        double freedom = pow(tallies[i].within, 2) / heap_variances[i].uncertainty;
        tallies[i].freedom = freedom < as_good_as_known ? freedom : INFINITY;
    }
}

/* The part of a feature's variance between captures that falls to one service. */
static double portion(const PmClusterVariance *cluster_variance, const Tally *tally)
{
    return (cluster_variance->ratio[A] + cluster_variance->ratio[B]) /
           (tally->ratio[A] + tally->ratio[B]);
}

/* What a side's units add to its variance between captures, for each unit. It may be negative. */
static double unit_excess(const PmLevel *level, const PmClusterVariance *cluster_variance,
                          const Tally *tally, int side)
{
    return level->side_freedom[side] > 0 ? (cluster_variance->variance[side] -
                                            portion(cluster_variance, tally) * tally->side[side]) /
                                               level->fine_squares[side]
                                         : 0;
}

/*
 * Thinly sampled units hide how much they differ. That matters where the other side has too few to
 * tell, and borrows their excess, as a canary does. It then borrows none below zero, and two
 * standard errors more.
 */
static double borrowed_doubt(const PmLevel *level, const PmClusterVariance *cluster_variance,
                             const Tally *tally)
{
    int many = level->side_freedom[A] > level->side_freedom[B] ? A : B, few = A + B - many;
    double freedom = level->side_freedom[many];
    if (freedom < PM_FEW_CAPTURES || level->side_freedom[few] >= PM_FEW_CAPTURES)
        return 0;
    double within = portion(cluster_variance, tally) * tally->side[many];
    double doubt = fmax(within - cluster_variance->variance[many], 0) + 4 / sqrt(freedom) * within;
    return doubt * level->fine_squares[few] / level->fine_squares[many];
}

static double vary_between(const PmLevel *level, const PmClusterVariance *cluster_variance,
                           const Tally *tally)
{
    double weight = level->side_freedom[A] / (level->side_freedom[A] + level->side_freedom[B]);
    double excess[] = {unit_excess(level, cluster_variance, tally, A),
                       unit_excess(level, cluster_variance, tally, B)};
    /* Hosts differ by factors, so a lone canary above the rest is judged by logarithms. */
    double a = cluster_variance->ratio[A], b = cluster_variance->ratio[B];
    double middle = a > 0 && b > 0 && fabs(b - a) > 1e-9 * a ? (b - a) / log(b / a) : 0;
    double growth = middle > 0 ? fmax(middle / blend(cluster_variance->ratio, weight), 1) : 1;
    double pooled = portion(cluster_variance, tally) * tally->unpaired +
                    blend(excess, weight) * growth * growth *
                        (level->fine_squares[A] + level->fine_squares[B]) +
                    borrowed_doubt(level, cluster_variance, tally);
    return fmax(cluster_variance->variance[A] + cluster_variance->variance[B], pooled) -
           2 * cluster_variance->covariance - portion(cluster_variance, tally) * tally->within;
}

/*
 * Few units give few degrees of freedom, and so wide intervals. That price is paid only if there
 * is a sign, in one feature or in all together, that the units differ.
 */
static gboolean units_differ(const PmLevel *level, const GArray *cluster_variances,
                             const Tally *tallies)
{
    /* Hosts usually do differ; a steady process does not drift. */
    const double false_alarms = level->unit == PM_BY_STRETCH ? 0.002 : 0.2, least_precision = 5;
    double sum = 0, worst = 0, count = 0;
    for (guint i = 0; i < cluster_variances->len; i++) {
        const PmClusterVariance *cluster_variance =
            &g_array_index(cluster_variances, PmClusterVariance, i);
        const Tally *tally = &tallies[cluster_variance->feature];
        double seen = 0, expected = 0;
        for (int side = 0; side < PM_SIDES; side++) {
            seen += level->side_freedom[side] > 0 ? cluster_variance->variance[side] : 0;
            expected += level->side_freedom[side] > 0 ? tally->side[side] : 0;
        }
        expected *= portion(cluster_variance, tally);
        if (expected < 1e-15 || pow(cluster_variance->ratio[A] + cluster_variance->ratio[B], 2) <
                                    least_precision * expected)
            continue;
        sum += seen / expected;
        worst = fmax(worst, seen / expected);
        count++;
    }
    /* The cube root of a chi-square is nearly normal (Wilson and Hilferty). */
    double freedom = level->side_freedom[A] + level->side_freedom[B],
           sample_clusters = 2 / (9 * freedom);
    return count == 0 ||
           (sum / count - 1) * sqrt(freedom * count / 2) >
               pm_t_distribution_limit(false_alarms, INFINITY) ||
           (cbrt(worst) - 1 + sample_clusters) / sqrt(sample_clusters) >
               pm_t_distribution_limit(false_alarms / count, INFINITY);
}

static void add_level(PmLevel *level, const GArray *cluster_variances, Tally *tallies)
{
    level->differs |= units_differ(level, cluster_variances, tallies);
    for (guint i = 0; i < cluster_variances->len; i++) {
        const PmClusterVariance *cluster_variance =
            &g_array_index(cluster_variances, PmClusterVariance, i);
        Tally *tally = &tallies[cluster_variance->feature];
        /* A host's variance includes that of its processes, so the two do not add up. */
        if (tally->service != level->service)
            tally->service_between = 0;
        tally->service = level->service;
        double more =
            fmax(vary_between(level, cluster_variance, tally) - tally->service_between, 0);
        tally->service_between += more;
        tally->between += more;
        const double main_part = 0.25;
        if (level->differs && portion(cluster_variance, tally) >= main_part)
            tally->freedom = fmin(tally->freedom, fmax(level->freedom, 1));
    }
}

/* Sums that differ only by the order of their terms must come out equal. */
static double rounded(double value)
{
    return round(value * 1e12) / 1e12;
}

PmChange *pm_estimate(PmDesign *design, const PmFeatures *features)
{
    g_autofree Tally *tallies = g_new0(Tally, features->count);
    for (int side = 0; side < PM_SIDES; side++)
        add_up(design, features, side, tallies);
    for (guint i = 0; i < features->count; i++)
        vary_within(design, &(PmClusterVariance){0}, &tallies[i]);

    g_autoptr(PmVarianceEstimator) estimator = pm_variance_estimator_create(design, features);
    if (pm_design_is_heap(design))
        vary_dumps(design, features, tallies);
    else
        vary_captures(design, estimator, tallies);
    for (guint i = 0; i < design->levels->len; i++) {
        PmLevel *level = &g_array_index(design->levels, PmLevel, i);
        g_autoptr(GArray) cluster_variances = pm_variance_estimator_measure(estimator, level);
        add_level(level, cluster_variances, tallies);
    }

    PmChange *changes = g_new(PmChange, features->count);
    for (guint i = 0; i < features->count; i++) {
        const Tally *tally = &tallies[i];
        const double rounding = 1e-7;
        double error = design->unit * sqrt(tally->within + tally->between);
        error = error > rounding ? error : 0;
        changes[i] = (PmChange){
            {rounded(design->unit * tally->ratio[A]), rounded(design->unit * tally->ratio[B])},
            error,
            tally->freedom,
            .is_tested = tally->samples >= PM_LEAST_TESTED && error > 0,
            .is_nested = features->has_totals && i % 2 == 0,
        };
    }
    pm_changes_judge(changes, features->count);
    return changes;
}
