#include "diff/heap_change.h"

#include <math.h>

typedef struct {
    double count, mean, squares;
} Moments;

static Moments moments_of(const PmSpread *spread, PmHeapFigure figure)
{
    Moments moments = {0};
    g_autoptr(GList) runs = spread ? g_hash_table_get_values(spread->runs) : NULL;
    for (const GList *at = runs; at; at = at->next) {
        const PmRun *run = at->data;
        if (run->heap_count[figure] <= 0)
            continue;
        double value = run->heap_sum[figure] / (double)run->heap_count[figure];
        double step = value - moments.mean;
        moments.mean += step / ++moments.count;
        moments.squares += step * (value - moments.mean);
    }
    return moments;
}

void pm_heap_compare(const PmProfile *const profile[PM_SIDES], gboolean share_processes,
                     PmChange changes[PM_HEAP_FIGURE_COUNT])
{
    for (int figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++) {
        Moments a = moments_of(profile[PM_SIDE_A]->spread, figure);
        Moments b = moments_of(profile[PM_SIDE_B]->spread, figure);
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
