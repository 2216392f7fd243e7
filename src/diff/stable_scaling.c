/*
 * Most call paths do not change, so a weighted median of their ratios of shares is the ratio of
 * unchanged code. The stacks whose functions deviate least from it are the stable ones. Dividing by
 * their time, and not by the median itself, lets the intervals include the error of the scale.
 */
#include "diff/stable_scaling.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B, LEAST_PATH_SAMPLES = 20 };

typedef struct {
    double value, weight;
    double share; /* of a path, on the side where that is larger */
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

/* A thin path has less say. `ratio` is NaN for the node's own. */
static void add_vote(const PmDesign *design, const PmNode *node, double ratio, GArray *votes)
{
    const double good_enough = 0.1;
    double a = samples_in(design, node, A), b = samples_in(design, node, B);
    double share[] = {node->value[A] / design->profile[A]->value,
                      node->value[B] / design->profile[B]->value};
    if (a <= 0 || b <= 0 || share[A] <= 0 || share[B] <= 0)
        return;
    Vote vote = {isnan(ratio) ? share[B] / share[A] : ratio,
                 1 / hypot(sqrt(1 / a + 1 / b), good_enough), fmax(share[A], share[B])};
    g_array_append_val(votes, vote);
}

/*
 * A heavy path has a little more say, but cannot outvote several. Of two that disagree and are
 * alike in size, the one that grew is taken for the change.
 */
static double winner_of(GArray *votes)
{
    const double lower_median = 0.4, median = 0.49;
    gboolean is_pair = votes->len == 2;
    for (guint i = 0; i < votes->len; i++) {
        Vote *vote = &g_array_index(votes, Vote, i);
        vote->weight *= pow(vote->share, is_pair ? 1.0 / 4 : 1.0 / 8);
    }
    return votes->len > 0 ? quantile(votes, is_pair ? lower_median : median) : NAN;
}

/*
 * One change moves all that a function calls, so each callee has one vote, for the ratio that won
 * within it. A path too thin for that goes with its caller. NaN if none is on both sides.
 */
static double median_ratio(const PmDesign *design)
{

    g_autoptr(PmTree) tree = pm_tree_build(design->profile[A], design->profile[B], FALSE);
    g_autoptr(GArray) votes = g_array_new(FALSE, FALSE, sizeof(Vote));
    g_autofree double *ratios = g_new0(double, tree->nodes->len);
    for (guint i = tree->nodes->len; i-- > 0;) {
        PmNode own = *(const PmNode *)tree->nodes->pdata[i];
        if (i > 0 && !has_a_vote(design, &own))
            continue;
        g_array_set_size(votes, 0);
        for (const PmNode *child = own.first_child; child; child = child->next_sibling) {
            if (!has_a_vote(design, child))
                continue;
            if (!isnan(ratios[child->index]))
                add_vote(design, child, ratios[child->index], votes);
            for (int side = 0; side < PM_SIDES; side++) {
                own.samples[side] -= child->samples[side];
                own.value[side] -= child->value[side];
            }
        }
        add_vote(design, &own, NAN, votes);
        ratios[i] = winner_of(votes);
    }
    return ratios[0];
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

/* To divide by fewer samples would hide every change in the error of the scale. */
static gboolean is_enough(const PmDesign *design, int side, const guint8 *is_stable)
{
    const double least_samples = 10, least_share = 0.02;
    const PmProfile *profile = design->profile[side];
    double value = 0;
    for (guint i = 0; i < profile->entries->len; i++)
        value += is_stable[i] ? ((const PmEntry *)profile->entries->pdata[i])->value : 0;
    return value / profile->value >= fmax(least_share, least_samples * design->draw[side]);
}

/*
 * A leaf that holds nearly all the time strays hardly more than its callers do. So if every stack
 * has passed, those whose leaves stray are left out, provided that enough remains.
 */
static void drop_straying_leaves(const PmDesign *design, const PmFeatures *functions,
                                 const double *deviates, double limit, guint8 *is_stable[PM_SIDES])
{
    for (int side = 0; side < PM_SIDES; side++)
        if (memchr(is_stable[side], FALSE, design->profile[side]->entries->len))
            return;
    guint8 *fewer[PM_SIDES];
    for (int side = 0; side < PM_SIDES; side++) {
        fewer[side] = g_malloc(design->profile[side]->entries->len);
        for (guint i = 0; i < design->profile[side]->entries->len; i++) {
            const guint *end, *leaf = pm_features_of(functions, side, i, &end);
            fewer[side][i] = leaf == end || deviates[*leaf] <= limit;
        }
    }
    gboolean is_better = is_enough(design, A, fewer[A]) && is_enough(design, B, fewer[B]);
    for (int side = 0; side < PM_SIDES; side++) {
        g_free(is_better ? is_stable[side] : fewer[side]);
        is_stable[side] = is_better ? fewer[side] : is_stable[side];
    }
}

gboolean pm_stable_scaling_find(const PmDesign *design, const PmFeatures *functions,
                                const PmChange *shares, guint8 *is_stable[PM_SIDES])
{
    const PmProfile *const *profile = design->profile;
    double ratio = median_ratio(design);
    if (isnan(ratio))
        return FALSE;
    g_autofree double *deviates = g_new0(double, functions->count);
    for (guint i = 0; i < functions->count; i++)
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
    drop_straying_leaves(design, functions, deviates, limit / 2, is_stable);
    if (is_enough(design, A, is_stable[A]) && is_enough(design, B, is_stable[B]))
        return TRUE;
    for (int side = 0; side < PM_SIDES; side++)
        g_free(is_stable[side]);
    return FALSE;
}
