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

struct PmScatterer {
    const PmDesign *design;
    const PmFeatures *features;
    double (*unit)[PM_SIDES]; /* the present unit's y, by feature */
    Sums *sums;
    guint *in_unit, *in_level; /* the features met so far */
    guint unit_count, level_count;
};

PmScatterer *pm_scatterer_create(const PmDesign *design, const PmFeatures *features)
{
    PmScatterer *scatterer = g_new(PmScatterer, 1);
    guint count = features->count;
    *scatterer = (PmScatterer){design,
                               features,
                               g_malloc0_n(count, sizeof *scatterer->unit),
                               g_new0(Sums, count),
                               g_new(guint, count),
                               g_new(guint, count)};
    return scatterer;
}

void pm_scatterer_destroy(PmScatterer *scatterer)
{
    g_free(scatterer->unit);
    g_free(scatterer->sums);
    g_free(scatterer->in_unit);
    g_free(scatterer->in_level);
    g_free(scatterer);
}

/*
 * Cells name entries in no order, and a large profile's features do not fit the caches. GCC would
 * drop a call of this, as having no effect.
 */
__attribute__((always_inline)) static inline void fetch_ahead(const PmScatterer *scatterer,
                                                              const PmPart *part, guint at)
{
    enum { NEAR = 4, FAR = 8, PER_LINE = 16 };
    const GArray *cells = part->cluster->cells;
    if (at + FAR >= cells->len)
        return;
    guint far = g_array_index(cells, PmCell, at + FAR).entry;
    __builtin_prefetch(&g_array_index(scatterer->features->starts[part->side], guint, far));
    const guint *end, *next = pm_features_of(scatterer->features, part->side,
                                             g_array_index(cells, PmCell, at + NEAR).entry, &end);
    for (gssize i = 0; i < end - next; i += PER_LINE)
        __builtin_prefetch(next + i);
    __builtin_prefetch(end);
}

static void add_part(PmScatterer *scatterer, const PmPart *part)
{
    const GArray *cells = part->cluster->cells;
    for (guint i = 0; i < cells->len; i++) {
        fetch_ahead(scatterer, part, i);
        const PmCell *cell = &g_array_index(cells, PmCell, i);
        double y = fmax(cell->seconds / scatterer->design->base[part->side], DBL_MIN);
        const guint *end, *at = pm_features_of(scatterer->features, part->side, cell->entry, &end);
        for (; at < end; at++) {
            double *unit = scatterer->unit[*at];
            if (unit[A] + unit[B] == 0)
                scatterer->in_unit[scatterer->unit_count++] = *at;
            unit[part->side] += y;
        }
    }
}

static void end_unit(PmScatterer *scatterer, const double n[PM_SIDES])
{
    while (scatterer->unit_count > 0) {
        guint feature = scatterer->in_unit[--scatterer->unit_count];
        double *y = scatterer->unit[feature];
        Sums *sums = &scatterer->sums[feature];
        if (sums->y[A] + sums->y[B] == 0)
            scatterer->in_level[scatterer->level_count++] = feature;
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

/* Residuals are too small, since the mean was fitted to them. For K equal units: K / (K - 1). */
static double correction(const PmLevel *level, int side)
{
    const double least_freedom = 0.05;
    double base = level->base[side], squares = level->squares[side];
    if (level->side_freedom[side] < least_freedom)
        return 0;
    return squares / (squares - 2 * level->cubes[side] / base + pow(squares / base, 2));
}

static PmScatter scatter_of(const PmLevel *level, const double factor[PM_SIDES], const Sums *sums)
{
    PmScatter scatter = {.ratio = {sums->y[A], sums->y[B]}};
    double mean[PM_SIDES];
    for (int side = 0; side < PM_SIDES; side++) {
        mean[side] = level->base[side] > 0 ? sums->y[side] / level->base[side] : 0;
        scatter.variance[side] =
            factor[side] * fmax(sums->yy[side] - 2 * mean[side] * sums->yn[side][side] +
                                    mean[side] * mean[side] * level->squares[side],
                                0);
    }
    scatter.covariance = sqrt(factor[A] * factor[B]) *
                         (sums->y_both - mean[B] * sums->yn[A][B] - mean[A] * sums->yn[B][A] +
                          mean[A] * mean[B] * level->shared);
    return scatter;
}

GArray *pm_scatterer_measure(PmScatterer *scatterer, const PmLevel *level)
{
    for (guint at = 0; at < level->parts->len;) {
        double base[PM_SIDES];
        for (guint end = pm_level_unit_end(level, at, base); at < end; at++)
            add_part(scatterer, &g_array_index(level->parts, PmPart, at));
        end_unit(scatterer, base);
    }
    double factor[PM_SIDES] = {correction(level, A), correction(level, B)};
    GArray *found = g_array_sized_new(FALSE, FALSE, sizeof(PmScatter), scatterer->level_count);
    while (scatterer->level_count > 0) {
        guint feature = scatterer->in_level[--scatterer->level_count];
        PmScatter scatter = scatter_of(level, factor, &scatterer->sums[feature]);
        scatter.feature = feature;
        scatterer->sums[feature] = (Sums){0};
        g_array_append_val(found, scatter);
    }
    return found;
}
