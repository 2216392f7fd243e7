/* Where a reading command gets its data: a local store or a collector, with the same answers. */
#pragma once

#include "profile/cpu_timeline.h"
#include "profile/memory_history.h"
#include "profile/selector.h"
#include "upload/client.h"

typedef struct PmReader PmReader;

/* Either may be NULL. With neither, $PMPROF_SERVER is used if it is set, else the usual store. */
PmReader *pm_reader_open(const char *db, const char *server, const PmAccess *access,
                         GError **error);
void pm_reader_close(PmReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmReader, pm_reader_close)

/*
 * `source` is an experiment ID or a selector, or NULL for all. If nothing matches,
 * the error lists what there is.
 */
PmProfile *pm_reader_profile(PmReader *reader, const char *source, const PmQuery *query,
                             PmPool *pool, GError **error);

/* For a selector within the query's range. If nothing matches, the profile is empty. */
PmProfile *pm_reader_selected(PmReader *reader, const PmSelector *selector, const PmQuery *query,
                              PmPool *pool, GError **error);

/* It has captures. `source` is the selector as it was given. */
PmCpuTimeline *pm_reader_timeline(PmReader *reader, const char *source, const PmSelector *selector,
                                  PmGrouping grouping, guint most_steps, GError **error);

/* Begins on the profile that a later call with this very `source` will ask for. */
void pm_reader_expect(PmReader *reader, const char *source, const PmQuery *query);

/* Memory over time, of at most `top` processes and at least one. */
PmHistory *pm_reader_history(PmReader *reader, const char *source, const PmTimeRange *range,
                             guint top, PmPool *pool, GError **error);

/* PmExperimentSummary, by ID. */
GArray *pm_reader_experiments(PmReader *reader, const PmTimeRange *range, PmPool *pool,
                              GError **error);
