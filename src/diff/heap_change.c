#include "diff/heap_change.h"

#include "profile/service_aggregate.h"

#include <math.h>

static GList *runs_of(const PmProfile *profile)
{
    return profile->sample_clusters ? pm_sample_clusters_runs(profile->sample_clusters) : NULL;
}

static PmMoments moments_of(const GList *runs, PmHeapFigure figure)
{
    PmMoments moments = {0};
    for (const GList *at = runs; at; at = at->next)
        pm_moments_add(&moments, pm_run_moments(at->data, figure));
    return moments;
}

void pm_heap_compare(const PmProfile *const profile[PM_SIDES], gboolean share_processes,
                     PmChange changes[PM_HEAP_FIGURE_COUNT])
{
    g_autoptr(GList) runs_a = runs_of(profile[PM_SIDE_A]), runs_b = runs_of(profile[PM_SIDE_B]);
    for (int figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++) {
        PmMoments a = moments_of(runs_a, figure);
        PmMoments b = moments_of(runs_b, figure);
        PmChange *change = &changes[figure];
        *change = (PmChange){{a.count > 0 ? a.mean : NAN, b.count > 0 ? b.mean : NAN},
                             NAN,
                             fmax(a.count + b.count - 2, 1)};
        if (share_processes || a.count == 0 || b.count == 0 || a.count + b.count < 3)
            continue;
        double pooled = (a.squares + b.squares) / change->freedom * (1 / a.count + 1 / b.count);
        double own =
            a.squares / a.count / fmax(a.count - 1, 1) + b.squares / b.count / fmax(b.count - 1, 1);
        /* Memory comes in pages, so processes can agree to the byte by chance. */
        change->error = fmax(sqrt(fmax(pooled, own)), figure == PM_HEAP_ARENAS ? 0.3 : 1024);
        change->is_tested = TRUE;
    }
    pm_changes_judge(changes, PM_HEAP_FIGURE_COUNT);
}
