/* Where a reading command gets its data: a local store or a collector, with the same answers. */
#pragma once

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

/* Begins on the profile that a later call with this very `source` will ask for. */
void pm_reader_expect(PmReader *reader, const char *source, const PmQuery *query);

/* Memory over time, of at most `top` processes and at least one. */
PmHistory *pm_reader_history(PmReader *reader, const char *source, const PmTimeRange *range,
                             guint top, PmPool *pool, GError **error);

/* PmExperimentSummary, by ID. */
GArray *pm_reader_experiments(PmReader *reader, const PmTimeRange *range, PmPool *pool,
                              GError **error);
