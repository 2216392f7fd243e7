#include "profile/usage.h"

#include <math.h>

const char *pm_usage_figure_name(PmUsageFigure figure)
{
    static const char *const names[PM_USAGE_FIGURE_COUNT] = {
        "span_seconds", "queued_seconds",  "throttled_seconds",
        "cpu_seconds",  "sampled_seconds", "request_cpu_seconds",
        "requests",     "run_cpu_seconds", "runs"};
    return names[figure];
}

void pm_usage_add(PmUsage *sum, const PmUsage *more)
{
    for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++)
        sum->figure[i] += more->figure[i];
}

gboolean pm_usage_is_empty(const PmUsage *usage)
{
    for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++)
        if (usage->figure[i] != 0)
            return FALSE;
    return TRUE;
}

PmUsage pm_usage_of_rows(const GArray *rows)
{
    PmUsage sum = {0};
    for (guint row = 0; row < rows->len; row++) {
        const double *figure = g_array_index(rows, PmUsageRow, row).usage.figure;
        for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++)
            sum.figure[i] = i < PM_USAGE_FIRST_OF_SET ? fmax(sum.figure[i], figure[i])
                                                      : sum.figure[i] + figure[i];
    }
    return sum;
}

PmUsage *pm_usage_row(GArray *rows, const char *experiments)
{
    guint at = 0;
    while (at < rows->len && g_array_index(rows, PmUsageRow, at).experiments != experiments)
        at++;
    if (at == PM_MAX_USAGE_ROWS)
        at = 0;
    else if (at == rows->len)
        g_array_append_val(rows, (PmUsageRow){experiments});
    return &g_array_index(rows, PmUsageRow, at).usage;
}

double pm_usage_rate(const PmUsage *usage, PmUsageFigure figure)
{
    double span = usage->figure[PM_USAGE_SPAN];
    return span > 0 ? usage->figure[figure] / span : NAN;
}
