/* Each function's share of the CPU time in each step of a timeline. Steps are read once, and kept.
 */
#pragma once

#include "changes/range_source.h"

typedef struct PmFunctionSeries PmFunctionSeries;

PmFunctionSeries *pm_function_series_create(void);
void pm_function_series_destroy(PmFunctionSeries *series);
gsize pm_function_series_bytes(const PmFunctionSeries *series);

/* Reads the steps that are new or have gained captures, and forgets those that are gone. */
gboolean pm_function_series_update(PmFunctionSeries *series, const PmRangeSource *source,
                                   const PmCpuTimeline *timeline, GError **error);

/* The name under which the CPU time for a request is among the functions' shares. */
#define PM_ALL_FUNCTIONS "[all functions]"

/*
 * Of the last update's timeline: from each name to its value (double) in each step, and the samples
 * of each step. A cost that is not known is NaN. The names hold until the next update.
 */
GHashTable *pm_function_series_table(const PmFunctionSeries *series, double **samples);

/* The build IDs that have a notable share of a step; NULL if it has no captures. */
const GPtrArray *pm_function_series_builds(const PmFunctionSeries *series, guint step);
