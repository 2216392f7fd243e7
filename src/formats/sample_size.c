#include "formats/sample_size.h"

#include "base/text.h"

#include <math.h>

/* So many different values hardly ever share a factor by chance. */
enum { TELLING_VALUES = 8 };

typedef struct {
    double lower_quartile;
    double divisor; /* the greatest of all values; 0 unless they are whole */
    guint distinct;
} Shape;

static int compare_values(const void *a, const void *b)
{
    return PM_COMPARE(*(const double *)a, *(const double *)b);
}

static double common_divisor(double a, double b)
{
    while (b > 0) {
        double rest = fmod(a, b);
        a = b;
        b = rest;
    }
    return a;
}

/* `scale` should make the values whole. */
static Shape shape_of(const PmProfile *profile, double scale)
{
    guint count = profile->entries->len;
    g_autofree double *values = g_new(double, count);
    for (guint i = 0; i < count; i++)
        values[i] = scale * ((const PmEntry *)profile->entries->pdata[i])->value;
    qsort(values, count, sizeof *values, compare_values);
    Shape shape = {values[(count - 1) / 4]};
    gboolean are_whole = TRUE;
    for (guint i = 0; i < count; i++) {
        are_whole &= scale > 1 || values[i] == round(values[i]);
        shape.distinct += i == 0 || values[i] != values[i - 1];
        shape.divisor = shape.divisor == 1 ? 1 : common_divisor(round(values[i]), shape.divisor);
    }
    shape.divisor = are_whole ? shape.divisor : 0;
    return shape;
}

static void recount(PmProfile *profile, double sample)
{
    const double most = 1e12;
    profile->samples = profile->incomplete = 0;
    for (guint i = 0; i < profile->entries->len; i++) {
        PmEntry *entry = profile->entries->pdata[i];
        entry->samples = llround(CLAMP(entry->value / sample, 1, most));
        profile->samples += entry->samples;
        profile->incomplete += entry->stack->complete ? 0 : entry->samples;
    }
    profile->has_estimated_samples = TRUE;
}

/*
 * In counts of millions of samples, a quarter of the stacks or more have a handful. So the lower
 * quartile of weights is about one sample, or errs towards too few.
 */
void pm_samples_check_counts(PmProfile *profile)
{
    const double many = 5e6, handful = 100;
    if (profile->entries->len == 0)
        return;
    Shape shape = shape_of(profile, 1);
    if (shape.divisor > 1 && shape.distinct >= TELLING_VALUES)
        recount(profile, shape.divisor);
    else if (shape.divisor == 0 || (profile->value >= many && shape.lower_quartile >= handful))
        recount(profile, shape.lower_quartile);
}

/* Pyroscope states a period of 1 s or 1 ns, whatever it was. */
void pm_samples_infer_from_time(PmProfile *profile, double period)
{
    const double nanoseconds = 1e9, shortest = 1e4, usual = 1e7;
    if (profile->entries->len == 0)
        return;
    Shape shape = shape_of(profile, nanoseconds);
    double stated = round(period * nanoseconds), sample = shape.lower_quartile;
    if (shape.divisor >= shortest && shape.distinct >= TELLING_VALUES)
        sample = shape.divisor;
    else if (stated >= shortest && stated < nanoseconds)
        sample = stated;
    else if (shape.divisor >= shortest)
        sample = fmod(shape.divisor, usual) == 0 ? usual : shape.divisor;
    recount(profile, sample / nanoseconds);
    profile->has_estimated_samples = sample != stated;
}
