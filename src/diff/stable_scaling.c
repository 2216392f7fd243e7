/*
 * Most call paths do not change, so the weighted median of their ratios of shares is the ratio of
 * unchanged code. The stacks whose functions deviate least from it are the stable ones. Dividing by
 * their time, and not by the median itself, lets the intervals include the error of the scale.
 */
#include "diff/stable_scaling.h"

#include "base/text.h"

#include <math.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B, LEAST_PATH_SAMPLES = 20 };

typedef struct {
    double value, weight;
} Vote;

static int compare_votes(const void *a, const void *b)
{
    return PM_COMPARE(((const Vote *)a)->value, ((const Vote *)b)->value);
}

static double quantile(GArray *votes, double fraction)
{
    g_array_sort(votes, compare_votes);
    const Vote *sorted = (const Vote *)votes->data;
    double left = 0;
    for (guint i = 0; i < votes->len; i++)
        left += fraction * sorted[i].weight;
    guint at = 0;
    while (at + 1 < votes->len && (left -= sorted[at].weight) > 0)
        at++;
    return sorted[at].value;
}

static double samples_in(const PmDesign *design, const PmNode *node, int side)
{
    return pm_design_is_heap(design) ? round(node->value[side] / design->sample[side])
                                     : (double)node->samples[side];
}

static gboolean has_a_vote(const PmDesign *design, const PmNode *node)
{
    return samples_in(design, node, A) + samples_in(design, node, B) >= LEAST_PATH_SAMPLES;
}

/* A path too thin to have a ratio of its own goes with its caller. NaN if none is on both sides. */
static double median_ratio(const PmDesign *design)
{
    const PmProfile *const *profile = design->profile;
    /* Past this precision, paths have an equal say, so that one heavy path cannot outvote all. */
    const double good_enough = 0.1;
    g_autoptr(PmTree) tree = pm_tree_build(profile[A], profile[B], FALSE);
    g_autoptr(GArray) votes = g_array_new(FALSE, FALSE, sizeof(Vote));
    for (guint i = 0; i < tree->nodes->len; i++) {
        PmNode own = *(const PmNode *)tree->nodes->pdata[i];
        if (i > 0 && !has_a_vote(design, &own))
            continue;
        for (const PmNode *child = own.first_child; child; child = child->next_sibling) {
            gboolean votes_itself = has_a_vote(design, child);
            for (int side = 0; votes_itself && side < PM_SIDES; side++) {
                own.samples[side] -= child->samples[side];
                own.value[side] -= child->value[side];
            }
        }
        double a = samples_in(design, &own, A), b = samples_in(design, &own, B);
        if (a == 0 || b == 0)
            continue;
        double variance = 1 / a + 1 / b;
        Vote vote = {own.value[B] / profile[B]->value / (own.value[A] / profile[A]->value),
                     1 / hypot(sqrt(variance), good_enough)};
        g_array_append_val(votes, vote);
    }
    /* Of two that disagree, the one that grew is taken for the change. */
    const double lower_median = 0.45;
    return votes->len > 0 ? quantile(votes, lower_median) : NAN;
}

/* How far a function is from the common ratio, as a logarithm; 0 if noise explains it. */
static double straying(const PmChange *share, double ratio)
{
    const double errors = 3, tiny = 1e-9;
    double expected = ratio * share->value[A];
    return fabs(share->value[B] - expected) > errors * share->error
               ? fabs(log((share->value[B] + tiny) / (expected + tiny)))
               : 0;
}

static double worst_straying(const PmFeatures *functions, const double *deviates, int side,
                             guint entry)
{
    double worst = 0;
    for (const guint *end, *at = pm_features_of(functions, side, entry, &end); at < end; at++)
        worst = fmax(worst, deviates[*at]);
    return worst;
}

gboolean pm_stable_scaling_find(const PmDesign *design, const PmFeatures *functions,
                                const PmChange *shares, guint8 *is_stable[PM_SIDES])
{
    const PmProfile *const *profile = design->profile;
    gboolean any_changed = FALSE;
    for (guint i = 0; i < functions->count; i++)
        any_changed |= shares[i].significant;
    double ratio = any_changed ? median_ratio(design) : 1;
    if (isnan(ratio))
        return FALSE;
    g_autofree double *deviates = g_new0(double, functions->count);
    for (guint i = 0; any_changed && i < functions->count; i++)
        deviates[i] = straying(&shares[i], ratio);

    /* Callers such as main hold the change too, so even a stable stack deviates a little. */
    const double steadiest = 0.1;
    g_autoptr(GArray) votes = g_array_new(FALSE, FALSE, sizeof(Vote));
    double limit = INFINITY, least = 0;
    for (int side = 0; side < PM_SIDES; side++) {
        g_array_set_size(votes, profile[side]->entries->len);
        for (guint i = 0; i < votes->len; i++)
            g_array_index(votes, Vote, i) =
                (Vote){worst_straying(functions, deviates, side, i),
                       ((const PmEntry *)profile[side]->entries->pdata[i])->value};
        limit = fmin(limit, quantile(votes, steadiest));
        least = fmax(least, quantile(votes, 0));
    }
    limit = fmax(limit, least); /* each side must have something to divide by */
    /* The margin takes in callers that hold nearly the same samples, as of main and of threads. */
    const double margin = 1.1;
    for (int side = 0; side < PM_SIDES; side++) {
        is_stable[side] = g_malloc(profile[side]->entries->len);
        for (guint i = 0; i < profile[side]->entries->len; i++)
            is_stable[side][i] = worst_straying(functions, deviates, side, i) <= limit * margin;
    }
    return TRUE;
}
