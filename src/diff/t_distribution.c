#include "diff/t_distribution.h"

#include <math.h>

#define NEARLY_NORMAL 1e6

/* The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22). */
static double incomplete_beta(double x, double a, double b)
{
    enum { TERMS = 200 };
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(1 - x, b, a);
    double tail = 1;
    for (int m = TERMS; m >= 0; m--) {
        double odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
        tail = 1 + odd / tail;
        if (m > 0)
            tail = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / tail;
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * tail);
}

double pm_t_distribution_tails(double t, double freedom)
{
    return freedom > NEARLY_NORMAL ? erfc(fabs(t) / M_SQRT2)
                                   : incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5);
}

double pm_t_distribution_limit(double tails, double freedom)
{
    /* A diff asks for the same few limits for every function. */
    enum { REMEMBERED = 8, HALVINGS = 48 };
    static _Thread_local struct {
        double tails, freedom, limit;
    } known[REMEMBERED];
    static _Thread_local unsigned next;
    for (int i = 0; i < REMEMBERED; i++)
        if (known[i].tails == tails && known[i].freedom == freedom)
            return known[i].limit;
    double low = 1e-6, high = 1e12;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = sqrt(low * high);
        *(pm_t_distribution_tails(middle, freedom) > tails ? &low : &high) = middle;
    }
    known[next++ % REMEMBERED] = (typeof(*known)){tails, freedom, high};
    return high;
}
