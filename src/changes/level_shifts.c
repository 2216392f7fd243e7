#include "changes/level_shifts.h"

#include "base/text.h"

#include <math.h>

enum { BEFORE, AFTER, WEEK_DAYS = 7, DAYS_TO_LEARN = 5 };

#define LEAST_SCORE 4.5
#define STRONG_SCORE 6.5
#define LEAST_GROWTH 0.05
#define LEAST_DRIFT 0.015 /* of a level in a day, as hosts come and go */
#define MAD_TO_DEVIATION 1.48

static guint reach_of(const PmAxis *axis)
{
    return axis->day ?: MAX(axis->count / 2, PM_LASTING_STEPS);
}

PmWindows pm_windows_at(const PmAxis *axis, guint step, guint margin)
{
    guint reach = reach_of(axis), end = MIN(step + reach - (axis->day ? margin : 0), axis->count);
    if (!axis->day)
        return (PmWindows){{step - MIN(step, reach), step + margin}, {step - margin, end}};
    guint first = MAX(step + margin, axis->day);
    return (PmWindows){{first - axis->day, first}, {end - axis->day, end}};
}

/* Sums up to each step. Where days are compared, they are of the pairs that have both. */
typedef struct {
    double count, weight, value[2];
} Sums;

typedef struct {
    const PmAxis *axis;
    const double *values;
    Sums *sums;
} Series;

static double weight_at(const Series *series, guint step)
{
    return isnan(series->values[step]) ? 0 : series->axis->samples[step];
}

static Series series_of(const PmAxis *axis, const double *values)
{
    Series series = {axis, values, g_new0(Sums, axis->count + 1)};
    for (guint step = 0; step < axis->count; step++) {
        guint earlier = step >= axis->day ? step - axis->day : 0;
        double weight =
            step >= axis->day ? fmin(weight_at(&series, step), weight_at(&series, earlier)) : 0;
        const Sums *sums = &series.sums[step];
        series.sums[step + 1] = weight == 0
                                    ? *sums
                                    : (Sums){sums->count + 1,
                                             sums->weight + weight,
                                             {sums->value[BEFORE] + weight * values[earlier],
                                              sums->value[AFTER] + weight * values[step]}};
    }
    return series;
}

static void series_deinit(Series *series)
{
    g_free(series->sums);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Series, series_deinit)

/* The means over some steps; NaN if none counts. */
static Sums means_of(const Series *series, guint first, guint end)
{
    const Sums *from = &series->sums[first], *to = &series->sums[MAX(first, end)];
    double weight = to->count > from->count ? to->weight - from->weight : NAN;
    return (Sums){to->count - from->count,
                  weight,
                  {(to->value[BEFORE] - from->value[BEFORE]) / weight,
                   (to->value[AFTER] - from->value[AFTER]) / weight}};
}

typedef struct {
    double before, delta;
    double variance; /* for steps with a variance of 1; infinite if there are too few */
} Contrast;

static Contrast contrast_at(const Series *series, guint step)
{
    PmWindows windows = pm_windows_at(series->axis, step, 0);
    Sums after = means_of(series, windows.first[AFTER], windows.end[AFTER]);
    Sums before =
        series->axis->day ? after : means_of(series, windows.first[BEFORE], windows.end[BEFORE]);
    return (Contrast){before.value[BEFORE], after.value[AFTER] - before.value[BEFORE],
                      fmin(before.count, after.count) < PM_LASTING_STEPS
                          ? INFINITY
                          : 1 / before.count + 1 / after.count};
}

static int compare_numbers(const void *a, const void *b)
{
    return PM_COMPARE(*(const double *)a, *(const double *)b);
}

/* It sorts them, and gives NaN for none. */
static double median_of(GArray *numbers)
{
    g_array_sort(numbers, compare_numbers);
    return numbers->len > 0 ? g_array_index(numbers, double, numbers->len / 2) : NAN;
}

/* Of a step against its neighbours. */
static double noise_of(const Series *series)
{
    g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(double));
    double last = NAN;
    for (guint step = 0; step < series->axis->count; step++) {
        if (weight_at(series, step) == 0)
            continue;
        double jump = fabs(series->values[step] - last);
        if (!isnan(jump))
            g_array_append_val(jumps, jump);
        last = series->values[step];
    }
    return MAD_TO_DEVIATION * median_of(jumps) / G_SQRT2;
}

/* How much one day usually differs from the one before; 0 if there are too few to tell. */
static double drift_of(const Series *series)
{
    const PmAxis *axis = series->axis;
    g_autoptr(GArray) deltas = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint step = axis->day;
         axis->day && axis->count >= DAYS_TO_LEARN * axis->day && step + axis->day <= axis->count;
         step++) {
        double delta = fabs(contrast_at(series, step).delta);
        if (!isnan(delta))
            g_array_append_val(deltas, delta);
    }
    return fmax(MAD_TO_DEVIATION * median_of(deltas), 0);
}

/* The median before the shift: at that time of day, or with `every` as 1, of all steps. */
static double usual_value(const Series *series, guint step, guint shift, guint every)
{
    g_autoptr(GArray) earlier = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint at = step % every; at < shift; at += every)
        if (weight_at(series, at) > 0)
            g_array_append_val(earlier, series->values[at]);
    return median_of(earlier);
}

/* How far the last steps with samples are from what was usual; NaN if that cannot be told. */
static double recent_excess(const Series *series, guint shift, guint steps, guint every)
{
    double sum = 0, weight = 0;
    for (guint step = series->axis->count; step-- > shift && steps > 0;) {
        if (weight_at(series, step) == 0)
            continue;
        steps--;
        double excess = series->values[step] - usual_value(series, step, shift, every);
        sum += isnan(excess) ? 0 : weight_at(series, step) * excess;
        weight += isnan(excess) ? 0 : weight_at(series, step);
    }
    return sum / weight;
}

/* Neither a spike nor its end lasts, and a weekend is like the one before. */
static gboolean lasts(const Series *series, guint shift, double delta)
{
    const double least_part = 0.5;
    guint day = series->axis->day, reach = reach_of(series->axis);
    return !(recent_excess(series, shift, PM_LASTING_STEPS, MAX(day, 1)) / delta < least_part) &&
           recent_excess(series, shift, reach, MAX(day, 1)) / delta >= least_part &&
           !(day && recent_excess(series, shift, reach, WEEK_DAYS * day) / delta < least_part);
}

gboolean pm_shift_lasts(const PmAxis *axis, const double *values, guint step, double sign)
{
    g_auto(Series) series = series_of(axis, values);
    double delta = contrast_at(&series, step).delta;
    return delta * sign > 0 && lasts(&series, step, delta);
}

/* How much of a step is at the new level, or `otherwise`. */
static double part_shifted(const Series *series, guint step, const Contrast *contrast,
                           double otherwise)
{
    Sums own = means_of(series, step, step + 1);
    double part = (own.value[AFTER] - (series->axis->day ? own.value[BEFORE] : contrast->before)) /
                  contrast->delta;
    return isnan(part) ? otherwise : CLAMP(part, 0, 1);
}

static PmShift shift_at(const Series *series, guint step, const Contrast *contrast, double score)
{
    enum { NEAR = PM_LASTING_STEPS / 2 };
    const double abrupt = 0.6;
    double jump = means_of(series, step, step + NEAR).value[AFTER] -
                  means_of(series, step - NEAR, step).value[AFTER];
    return (PmShift){step,
                     step + 1 - part_shifted(series, step, contrast, 1) -
                         part_shifted(series, step - 1, contrast, 0),
                     contrast->delta, score, !series->axis->day && jump / contrast->delta < abrupt};
}

/* The step at which a shift fits best, among those that are not yet taken; or 0. */
static guint best_step(const Series *series, const gboolean *is_taken)
{
    guint best = 0;
    double best_fit = 0;
    for (guint step = PM_LASTING_STEPS; step + PM_LASTING_STEPS <= series->axis->count; step++) {
        Contrast contrast = contrast_at(series, step);
        double fit = contrast.delta * contrast.delta / contrast.variance;
        if (!is_taken[step] && fit > best_fit) {
            best = step;
            best_fit = fit;
        }
    }
    return best;
}

void pm_shifts_find(const PmAxis *axis, const double *values, gboolean is_share, GArray *shifts)
{
    g_auto(Series) series = series_of(axis, values);
    g_autofree gboolean *is_taken = g_new0(gboolean, axis->count);
    double noise = NAN, drift = NAN;
    for (guint step, reach = reach_of(axis); (step = best_step(&series, is_taken)) != 0;) {
        for (guint near = step - MIN(step, reach); near < MIN(step + reach, axis->count); near++)
            is_taken[near] = TRUE;
        Contrast contrast = contrast_at(&series, step);
        double level = fmax(contrast.before, contrast.before + contrast.delta);
        if (fabs(contrast.delta) < LEAST_GROWTH * level)
            continue;
        if (isnan(noise)) {
            noise = noise_of(&series);
            drift = drift_of(&series);
        }
        const Sums *all = &series.sums[axis->count];
        double of_step =
            fmax(noise * noise, is_share ? level * (1 - level) * all->count / all->weight : 0);
        double score = fabs(contrast.delta) /
                       fmax(hypot(sqrt(of_step * contrast.variance), LEAST_DRIFT * level), drift);
        if (score < LEAST_SCORE || !lasts(&series, step, contrast.delta))
            continue;
        PmShift shift = shift_at(&series, step, &contrast, score);
        shift.is_strong = drift > 0 && score >= STRONG_SCORE;
        g_array_append_val(shifts, shift);
    }
}
