/* What readers ask of a store. */
#pragma once

#include "profile/cpu_timeline.h"
#include "profile/memory_history.h"
#include "profile/profile.h"
#include "profile/selector.h"
#include "store/sqlite/store.h"

/* If nothing matches, the profile is empty. */
PmProfile *pm_store_profile(PmStore *store, const PmSelector *selector, const PmQuery *query,
                            PmPool *pool, GError **error);

/* The heap figures of the captures that have a sample or a dump in the selector's experiments. */
PmHistory *pm_store_history(PmStore *store, const PmSelector *selector, guint top, PmPool *pool,
                            GError **error);

/* CPU over time, in at most that many steps. It is by experiment, by a label, or of all together.
 */
PmCpuTimeline *pm_store_timeline(PmStore *store, const PmSelector *selector, PmGrouping grouping,
                                 guint most_steps, GError **error);

/* PmExperimentSummary, by ID. */
GArray *pm_store_experiments(PmStore *store, const PmTimeRange *range, PmPool *pool,
                             GError **error);

/* As PmBackend's `labels`, with `most` values for a key. */
json_t *pm_store_labels(PmStore *store, const PmTimeRange *range, guint most, GError **error);
