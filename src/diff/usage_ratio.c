/*
 * The variance comes from the residuals of stretches of time, of processes or of hosts, whichever
 * gives the widest interval. Each service is taken alone, and a unit on both sides is paired.
 */
#include "diff/usage_ratio.h"

#include "diff/design.h"
#include "diff/t_distribution.h"

#include <math.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B };

/* `uncertainty` is for Satterthwaite's rule: each part squared, over its freedom. */
typedef struct {
    double variance, uncertainty;
} Variance;

typedef struct {
    PmUsageFigure amount;
    double base[PM_SIDES]; /* of the whole side */
    gboolean has_time, share_processes;
    Variance sum;
    double between, assumed; /* the parts of that */
} Estimate;

static double freedom_of(Variance variance)
{
    const double as_good_as_known = 1000;
    double freedom = variance.variance * variance.variance / variance.uncertainty;
    return freedom < as_good_as_known ? fmax(freedom, 1) : INFINITY;
}

static double margin_of(Variance variance)
{
    return sqrt(variance.variance) * pm_t_distribution_limit(PM_ALPHA, freedom_of(variance));
}

static void add_amounts(const Estimate *estimate, const PmLevel *level, guint first, guint end,
                        double amount[PM_SIDES])
{
    for (guint i = first; i < end; i++) {
        const PmPart *part = &g_array_index(level->parts, PmPart, i);
        amount[part->side] +=
            part->cluster->usage.figure[estimate->amount] / estimate->base[part->side];
    }
}

static void find_ratios(const Estimate *estimate, const PmLevel *level, double ratio[PM_SIDES])
{
    ratio[A] = ratio[B] = 0;
    add_amounts(estimate, level, 0, level->parts->len, ratio);
    for (int side = 0; side < PM_SIDES; side++)
        ratio[side] = level->base[side] > 0 ? ratio[side] / level->base[side] : 0;
}

/* A side with one unit, such as a canary, borrows the other's relative scatter. */
static Variance variance_of(const Estimate *estimate, const PmLevel *level)
{
    const double least_freedom = 0.7;
    double ratio[PM_SIDES], squares[PM_SIDES] = {0}, products = 0;
    find_ratios(estimate, level, ratio);
    for (guint first = 0, end; first < level->parts->len; first = end) {
        double base[PM_SIDES], residual[PM_SIDES] = {0};
        end = pm_level_unit_end(level, first, base);
        add_amounts(estimate, level, first, end, residual);
        for (int side = 0; side < PM_SIDES; side++) {
            residual[side] -= ratio[side] * base[side];
            residual[side] *= level->side_freedom[side] >= least_freedom
                                  ? sqrt(pm_level_correction(level, side))
                                  : 0;
            squares[side] += residual[side] * residual[side];
        }
        products += residual[A] * residual[B];
    }
    int many = level->side_freedom[A] > level->side_freedom[B] ? A : B, few = A + B - many;
    if (squares[many] == 0 && squares[few] == 0)
        return (Variance){0};
    if (level->side_freedom[few] < least_freedom) {
        double variance =
            squares[many] * (1 + pow(ratio[few] / ratio[many], 2) * level->fine_squares[few] /
                                     level->fine_squares[many]);
        return (Variance){variance, variance * variance / level->side_freedom[many]};
    }
    double variance = fmax(squares[A] + squares[B] - 2 * products, 0);
    double welch = pow(squares[A] + squares[B], 2) / (pow(squares[A], 2) / level->side_freedom[A] +
                                                      pow(squares[B], 2) / level->side_freedom[B]);
    return (Variance){variance, variance * variance / fmin(welch, level->freedom)};
}

static Variance wider(Variance a, Variance b)
{
    return margin_of(b) > margin_of(a) ? b : a;
}

static void add_service(Estimate *estimate, const PmPart *parts, guint count)
{
    Variance within = {0}, between = {0};
    double assumed = 0;
    for (PmSamplingUnit unit = PM_BY_CAPTURE; unit <= PM_BY_HOST; unit++) {
        g_auto(PmLevel) level = pm_level_create(unit, parts, count);
        if (unit >= PM_BY_PROCESS)
            between = wider(between, variance_of(estimate, &level));
        else if (estimate->has_time && (unit == PM_BY_CAPTURE || level.freedom >= PM_FEW_CAPTURES))
            within = wider(within, variance_of(estimate, &level));
        if (unit < PM_BY_PROCESS || assumed > 0 || estimate->share_processes)
            continue;
        double ratio[PM_SIDES];
        find_ratios(estimate, &level, ratio);
        for (int side = 0; side < PM_SIDES; side++)
            assumed += pow(PM_ASSUMED_SCATTER * ratio[side], 2) * level.fine_squares[side];
    }
    within.variance += assumed;
    gboolean is_between = margin_of(between) > margin_of(within);
    estimate->sum.variance += is_between ? between.variance : within.variance;
    estimate->sum.uncertainty += is_between ? between.uncertainty : within.uncertainty;
    estimate->between += is_between ? between.variance : 0;
    estimate->assumed += is_between ? 0 : assumed;
}

static void add_parts(const PmProfile *profile, int side, PmUsageFigure amount, PmUsageFigure base,
                      GArray *parts)
{
    g_autoptr(GList) runs = pm_sample_clusters_runs(profile->sample_clusters);
    for (const GList *run = runs; run; run = run->next) {
        g_autoptr(GList) clusters = pm_run_clusters(run->data);
        for (const GList *at = clusters; at; at = at->next) {
            const double *figure = ((const PmCluster *)at->data)->usage.figure;
            if (figure[amount] > 0 || figure[base] > 0)
                g_array_append_val(parts, ((PmPart){side, run->data, at->data,
                                                    figure[base] / profile->usage.figure[base]}));
        }
    }
}

/* Of a value that is in proportion to the side's samples. */
static double sampling_variance(const PmProfile *profile, double value)
{
    return value * value *
           (profile->sample_clusters
                ? profile->sample_clusters->sample_squares / pow(profile->value, 2)
                : 1 / (double)profile->samples);
}

static void judge(PmChange *change, Variance variance)
{
    change->error = sqrt(variance.variance);
    change->freedom = freedom_of(variance);
    change->is_tested = change->error > 0;
    change->significant =
        change->is_tested && fabs(pm_change_delta(change)) > pm_change_margin(change);
}

PmRatio pm_usage_ratio(const PmProfile *const profile[PM_SIDES], PmUsageFigure amount,
                       PmUsageFigure base, gboolean share_processes)
{
    PmRatio ratio = {.change.error = NAN, .change.freedom = INFINITY};
    Estimate estimate = {amount, .has_time = base != PM_USAGE_RUNS,
                         .share_processes = share_processes};
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(PmPart));
    Variance least = {0};
    for (int side = 0; side < PM_SIDES; side++) {
        const double *figure = profile[side]->usage.figure;
        estimate.base[side] = figure[base];
        double value = ratio.change.value[side] =
            figure[base] > 0 && figure[amount] > 0 ? figure[amount] / figure[base] : NAN;
        if (share_processes || (estimate.has_time && profile[side]->captures < PM_FEW_CAPTURES))
            least.variance += sampling_variance(profile[side], value);
        if (!profile[side]->sample_clusters)
            least.variance += pow(PM_ASSUMED_SCATTER * value, 2);
        if (!isnan(value))
            add_parts(profile[side], side, amount, base, parts);
    }
    if (isnan(pm_change_delta(&ratio.change)))
        return ratio;
    pm_parts_sort_by_service(parts);
    for (guint first = 0, end; first < parts->len; first = end) {
        end = pm_parts_service_end(parts, first);
        add_service(&estimate, &g_array_index(parts, PmPart, first), end - first);
    }
    Variance variance = wider(estimate.sum, least);
    judge(&ratio.change, variance);
    ratio.is_between = estimate.between > variance.variance / 2;
    ratio.is_assumed = estimate.assumed > variance.variance / 2;
    return ratio;
}

PmRatio pm_given_ratio(const PmProfile *const profile[PM_SIDES], const double base[PM_SIDES],
                       const PmRatio *cores, gboolean share_processes)
{
    PmRatio ratio = {0};
    Variance within = {0}, between = {0};
    for (int side = 0; side < PM_SIDES; side++) {
        double value = ratio.change.value[side] = profile[side]->value / base[side];
        if (!share_processes)
            within.variance +=
                pow(PM_ASSUMED_SCATTER * value, 2) / (double)MAX(profile[side]->processes, 1);
        if (share_processes || !pm_profile_is_accounted(profile[side]))
            within.variance += sampling_variance(profile[side], value);
    }
    if (cores->is_between) {
        double scale = (ratio.change.value[A] + ratio.change.value[B]) /
                       (cores->change.value[A] + cores->change.value[B]);
        between.variance = pow(scale * cores->change.error, 2);
        between.uncertainty = pow(between.variance, 2) / cores->change.freedom;
    }
    ratio.is_between = margin_of(between) > margin_of(within);
    ratio.is_assumed = !ratio.is_between && !share_processes;
    judge(&ratio.change, ratio.is_between ? between : within);
    return ratio;
}
