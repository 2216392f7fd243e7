#pragma once

/* Of some values. `squares` is the sum of their squared distances from the mean. */
typedef struct {
    double count, mean, squares;
} PmMoments;

static inline void pm_moments_add(PmMoments *all, PmMoments more)
{
    if (more.count <= 0)
        return;
    double step = more.mean - all->mean, share = more.count / (all->count + more.count);
    all->squares += more.squares + step * step * all->count * share;
    all->mean += step * share;
    all->count += more.count;
}
