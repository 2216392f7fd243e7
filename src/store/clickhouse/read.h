/* PmBackend's operations. */
#pragma once

#include "store/backend.h"

void pm_ch_add(PmBackend *backend, const GPtrArray *intakes);

PmProfile *pm_ch_profile(PmBackend *backend, const PmSelector *selector, const PmQuery *query,
                         PmPool *pool, GError **error);
PmHistory *pm_ch_history(PmBackend *backend, const PmSelector *selector, guint top, PmPool *pool,
                         GError **error);
PmCpuTimeline *pm_ch_timeline(PmBackend *backend, const PmSelector *selector, PmGrouping grouping,
                              guint most_steps, GError **error);
GArray *pm_ch_experiments(PmBackend *backend, const PmTimeRange *range, PmPool *pool,
                          GError **error);
json_t *pm_ch_labels(PmBackend *backend, const PmTimeRange *range, GError **error);
