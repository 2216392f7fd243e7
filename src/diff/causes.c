/*
 * A caller has the same change as the function that changed, but on a larger base. So the search
 * starts with the change that stands out most from its base, and steps down while one callee holds
 * much of it. A change spread over many small callees stays with their parent.
 */
#include "diff/causes.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B, USUAL_CAUSES = 5 };

typedef struct {
    PmDiff *diff;
    const PmFeatures *features;
    PmFunctionChange **functions;
    guint count;
    guint8 *is_explained[PM_SIDES]; /* by entry: it holds a cause */
    double explained[PM_SIDES];     /* the value of those entries */
    double *delta;                  /* by feature: scratch for add_up */
    double *height;                 /* likewise: the change times the distance from the leaf */
} Search;

/* Under shares, one function's growth is another's shrinking, and growth is the likelier cause. */
static double prominence(const PmChange *change)
{
    const double growth = 1.4;
    double delta = pm_change_delta(change);
    return delta == 0 ? 0
                      : fmax(growth * delta, -delta) / sqrt(change->value[A] + change->value[B]);
}

/* The change against the smaller side, and finite for a function that only one side has. */
static double factor(const PmChange *change)
{
    double delta = fabs(pm_change_delta(change));
    return delta / (fmin(change->value[A], change->value[B]) + delta / 100);
}

static const guint *find(const guint *at, const guint *end, guint feature)
{
    while (at < end && *at != feature)
        at++;
    return at;
}

/* Under shares, the rest is scaled to be equal, since a cause lowers all other shares. */
static double scale_of_rest(const Search *search, int side)
{
    const PmDiff *diff = search->diff;
    if (diff->normalization != PM_NORMALIZE_SHARE)
        return diff->scale[side];
    double rest_a = 1 - search->explained[A] * diff->scale[A];
    double rest_b = 1 - search->explained[B] * diff->scale[B];
    double rest = fmin(rest_a, rest_b);
    return rest > 1e-9 ? diff->scale[side] * rest / (side == A ? rest_a : rest_b)
                       : diff->scale[side];
}

/* The changes in what is not yet explained: under `parent`, or everywhere if that is NULL. */
static void add_up(Search *search, const guint *parent)
{
    memset(search->delta, 0, search->features->count * sizeof(double));
    memset(search->height, 0, search->features->count * sizeof(double));
    for (int side = 0; side < PM_SIDES; side++) {
        const GPtrArray *entries = search->diff->profile[side]->entries;
        double scale = scale_of_rest(search, side);
        for (guint i = 0; i < entries->len; i++) {
            const guint *end, *first = pm_features_of(search->features, side, i, &end);
            const guint *top = parent ? find(first, end, 2 * *parent) : end;
            if (search->is_explained[side][i] || (parent && top == end))
                continue;
            double value = ((const PmEntry *)entries->pdata[i])->value * scale;
            for (const guint *at = first; at < top; at++) {
                search->delta[*at] += side == B ? value : -value;
                search->height[*at] += value * (double)(at - first);
            }
        }
    }
}

/* What part of a function's change the last add_up found. */
static double part_found(const Search *search, guint function)
{
    const PmChange *total = &search->functions[function]->total;
    return total->is_suspect && !search->functions[function]->is_cause
               ? search->delta[2 * function] / pm_change_delta(total)
               : 0;
}

static gboolean choose_start(Search *search, guint *chosen)
{
    const double unexplained = 0.5, errors = 2;
    add_up(search, NULL);
    double best = 0;
    for (guint i = 0; i < search->count; i++) {
        const PmChange *total = &search->functions[i]->total;
        double score = prominence(total), part = part_found(search, i);
        if (score > best && part >= unexplained &&
            (part > 0.99 || fabs(search->delta[2 * i]) > errors * total->error)) {
            best = score;
            *chosen = i;
        }
    }
    return best > 0;
}

static gboolean step_down(Search *search, guint *parent)
{
    const double much = 0.3, most = 0.8, nearly_all = 0.95;
    const PmChange *above = &search->functions[*parent]->total;
    add_up(search, parent);
    double whole = pm_change_delta(above), best = 0;
    if (search->delta[2 * *parent + 1] / whole >= much)
        return FALSE;
    for (int pass = 0; pass < 2; pass++) {
        double least_height = INFINITY;
        for (guint i = 0; i < search->count; i++) {
            const PmChange *below = &search->functions[i]->total;
            double part = search->delta[2 * i] / whole;
            if (part < much || part_found(search, i) < most || factor(below) < most * factor(above))
                continue;
            best = fmax(best, part);
            /* Of a chain of calls that all hold it, the innermost. */
            double height = search->height[2 * i] / (below->value[A] + below->value[B]);
            if (pass == 1 && part >= nearly_all * best && height < least_height) {
                least_height = height;
                *parent = i;
            }
        }
    }
    return best > 0;
}

static void explain(Search *search, guint function)
{
    for (int side = 0; side < PM_SIDES; side++) {
        const GPtrArray *entries = search->diff->profile[side]->entries;
        for (guint i = 0; i < entries->len; i++) {
            const guint *end, *first = pm_features_of(search->features, side, i, &end);
            if (search->is_explained[side][i] || find(first, end, 2 * function) == end)
                continue;
            search->is_explained[side][i] = TRUE;
            search->explained[side] += ((const PmEntry *)entries->pdata[i])->value;
        }
    }
}

static int compare_importance(const void *left, const void *right)
{
    const PmFunctionChange *a = *(PmFunctionChange *const *)left;
    const PmFunctionChange *b = *(PmFunctionChange *const *)right;
    int order = PM_COMPARE(b->is_cause, a->is_cause) ?: PM_COMPARE(a->is_shared, b->is_shared);
    if (order == 0)
        order = PM_COMPARE(pm_function_change(b)->significant, pm_function_change(a)->significant);
    if (order == 0)
        order = PM_COMPARE(prominence(pm_function_change(b)), prominence(pm_function_change(a)));
    if (order == 0)
        order = PM_COMPARE(prominence(&b->self), prominence(&a->self));
    return order != 0 ? order : strcmp(a->name, b->name);
}

void pm_causes_rank(PmDiff *diff, const PmFeatures *features)
{
    enum { MAX_STEPS = 8 }; /* functions can call each other in a ring */
    g_autofree guint8 *explained_a = g_malloc0(diff->profile[A]->entries->len);
    g_autofree guint8 *explained_b = g_malloc0(diff->profile[B]->entries->len);
    g_autofree double *delta = g_new(double, features->count + 1);
    g_autofree double *height = g_new(double, features->count + 1);
    Search search = {diff,
                     features,
                     (PmFunctionChange **)diff->functions->pdata,
                     diff->functions->len,
                     {explained_a, explained_b},
                     .delta = delta,
                     .height = height};
    guint found = 0;
    for (guint function = 0;
         found < (diff->most_causes ?: USUAL_CAUSES) && choose_start(&search, &function); found++) {
        for (int steps = 0; steps < MAX_STEPS && step_down(&search, &function);)
            steps++;
        search.functions[function]->is_cause = TRUE;
        search.functions[function]->is_shared = FALSE;
        explain(&search, function);
    }
    g_ptr_array_sort(diff->functions, compare_importance);
    /* Time can also move between a function and its callees, with no total changing. */
    if (found == 0 && search.count > 0)
        search.functions[0]->is_cause = search.functions[0]->self.is_suspect;
}
