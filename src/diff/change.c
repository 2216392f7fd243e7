#include "diff/change.h"

#include "base/text.h"
#include "diff/t_distribution.h"

#include <math.h>

double pm_change_margin(const PmChange *change)
{
    return change->error * pm_t_distribution_limit(PM_ALPHA, change->freedom);
}

typedef struct {
    double chance;
    PmChange *change;
} Candidate;

static int compare_chances(const void *a, const void *b)
{
    return PM_COMPARE(((const Candidate *)a)->chance, ((const Candidate *)b)->chance);
}

void pm_changes_judge(PmChange *changes, guint count)
{
    const double hopeless = 1.9; /* no t this small is significant even alone */
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    guint tested = 0;
    for (guint i = 0; i < count; i++) {
        PmChange *change = &changes[i];
        double t = fabs(pm_change_delta(change)) / change->error;
        /* A function that calls nothing has one test, not two. */
        tested += change->is_tested && !(change->is_nested && i + 1 < count &&
                                         change->value[PM_SIDE_A] == change[1].value[PM_SIDE_A] &&
                                         change->value[PM_SIDE_B] == change[1].value[PM_SIDE_B]);
        change->significant = FALSE;
        if (change->is_tested && t > hopeless)
            g_array_append_val(candidates,
                               ((Candidate){pm_t_distribution_tails(t, change->freedom), change}));
    }
    g_array_sort(candidates, compare_chances);
    const Candidate *sorted = (const Candidate *)candidates->data;
    guint found = 0;
    for (guint i = 0, rank = 0; i < candidates->len; i++) {
        rank += !sorted[i].change->is_nested;
        if (sorted[i].chance <= PM_ALPHA * MAX(rank, 1) / tested)
            found = i + 1;
    }
    for (guint i = 0; i < found; i++)
        sorted[i].change->significant = TRUE;
}

double pm_changes_detectable(const PmChange *changes, guint count)
{
    const double tails_for_power = 0.4;
    double error = NAN, freedom = INFINITY;
    guint tested = 0;
    for (guint i = 0; i < count; i++) {
        if (changes[i].is_tested) {
            tested++;
            error = fmax(error, changes[i].error);
            freedom = fmin(freedom, changes[i].freedom);
        }
    }
    return error * (pm_t_distribution_limit(PM_ALPHA / MAX(tested, 1), freedom) +
                    pm_t_distribution_limit(tails_for_power, freedom));
}
