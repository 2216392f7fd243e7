/*
 * A side's ratio is the sum of its units' parts y over the sum of their bases n. Its variance comes
 * from the residuals y - ratio * n. Most units lack most features, so the sums of squares are
 * multiplied out, and only those that have a feature are visited for it.
 */
#include "diff/cluster_variance.h"

#include <math.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B };

typedef struct {
    double y[PM_SIDES], yy[PM_SIDES];
    double yn[PM_SIDES][PM_SIDES]; /* one side's y times either's n */
    double y_both;
} Sums;

struct PmVarianceEstimator {
    const PmDesign *design;
    const PmFeatures *features;
    double (*unit)[PM_SIDES]; /* the present unit's y, by feature */
    Sums *sums;
    guint *in_unit, *in_level; /* the features met so far */
    guint unit_count, level_count;
};

PmVarianceEstimator *pm_variance_estimator_create(const PmDesign *design,
                                                  const PmFeatures *features)
{
    PmVarianceEstimator *estimator = g_new(PmVarianceEstimator, 1);
    guint count = features->count;
    *estimator = (PmVarianceEstimator){design,
                                       features,
                                       g_malloc0_n(count, sizeof *estimator->unit),
                                       g_new0(Sums, count),
                                       g_new(guint, count),
                                       g_new(guint, count)};
    return estimator;
}

void pm_variance_estimator_destroy(PmVarianceEstimator *estimator)
{
    g_free(estimator->unit);
    g_free(estimator->sums);
    g_free(estimator->in_unit);
    g_free(estimator->in_level);
    g_free(estimator);
}

/*
 * Cells name entries in no order, and a large profile's features do not fit the caches. GCC would
 * drop a call of this, as having no effect.
 */
__attribute__((always_inline)) static inline void fetch_ahead(const PmVarianceEstimator *estimator,
                                                              const PmPart *part, guint at)
{
    enum { NEAR = 4, FAR = 8, PER_LINE = 16 };
    const GArray *cells = part->cluster->cells;
    if (at + FAR >= cells->len)
        return;
    guint far = g_array_index(cells, PmCell, at + FAR).entry;
    __builtin_prefetch(&g_array_index(estimator->features->starts[part->side], guint, far));
    const guint *end, *next = pm_features_of(estimator->features, part->side,
                                             g_array_index(cells, PmCell, at + NEAR).entry, &end);
    for (gssize i = 0; i < end - next; i += PER_LINE)
        __builtin_prefetch(next + i);
    __builtin_prefetch(end);
}

static void add_part(PmVarianceEstimator *estimator, const PmPart *part)
{
    const GArray *cells = part->cluster->cells;
    for (guint i = 0; i < cells->len; i++) {
        fetch_ahead(estimator, part, i);
        const PmCell *cell = &g_array_index(cells, PmCell, i);
        double y = fmax(cell->value / estimator->design->base[part->side], DBL_MIN);
        const guint *end, *at = pm_features_of(estimator->features, part->side, cell->entry, &end);
        for (; at < end; at++) {
            double *unit = estimator->unit[*at];
            if (unit[A] + unit[B] == 0)
                estimator->in_unit[estimator->unit_count++] = *at;
            unit[part->side] += y;
        }
    }
}

static void end_unit(PmVarianceEstimator *estimator, const double n[PM_SIDES])
{
    while (estimator->unit_count > 0) {
        guint feature = estimator->in_unit[--estimator->unit_count];
        double *y = estimator->unit[feature];
        Sums *sums = &estimator->sums[feature];
        if (sums->y[A] + sums->y[B] == 0)
            estimator->in_level[estimator->level_count++] = feature;
        sums->y_both += y[A] * y[B];
        for (int side = 0; side < PM_SIDES; side++) {
            sums->y[side] += y[side];
            sums->yy[side] += y[side] * y[side];
            sums->yn[side][A] += y[side] * n[A];
            sums->yn[side][B] += y[side] * n[B];
            y[side] = 0;
        }
    }
}

static PmClusterVariance cluster_variance_of(const PmLevel *level, const double factor[PM_SIDES],
                                             const Sums *sums)
{
    PmClusterVariance cluster_variance = {.ratio = {sums->y[A], sums->y[B]}};
    double mean[PM_SIDES];
    for (int side = 0; side < PM_SIDES; side++) {
        mean[side] = level->base[side] > 0 ? sums->y[side] / level->base[side] : 0;
        cluster_variance.variance[side] =
            factor[side] * fmax(sums->yy[side] - 2 * mean[side] * sums->yn[side][side] +
                                    mean[side] * mean[side] * level->squares[side],
                                0);
    }
    cluster_variance.covariance = sqrt(factor[A] * factor[B]) *
                                  (sums->y_both - mean[B] * sums->yn[A][B] -
                                   mean[A] * sums->yn[B][A] + mean[A] * mean[B] * level->shared);
    return cluster_variance;
}

GArray *pm_variance_estimator_measure(PmVarianceEstimator *estimator, const PmLevel *level)
{
    for (guint at = 0; at < level->parts->len;) {
        double base[PM_SIDES];
        for (guint end = pm_level_unit_end(level, at, base); at < end; at++)
            add_part(estimator, &g_array_index(level->parts, PmPart, at));
        end_unit(estimator, base);
    }
    double factor[PM_SIDES] = {pm_level_correction(level, A), pm_level_correction(level, B)};
    GArray *found =
        g_array_sized_new(FALSE, FALSE, sizeof(PmClusterVariance), estimator->level_count);
    while (estimator->level_count > 0) {
        guint feature = estimator->in_level[--estimator->level_count];
        PmClusterVariance cluster_variance =
            cluster_variance_of(level, factor, &estimator->sums[feature]);
        cluster_variance.feature = feature;
        estimator->sums[feature] = (Sums){0};
        g_array_append_val(found, cluster_variance);
    }
    return found;
}
