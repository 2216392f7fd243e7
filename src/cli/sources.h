/* Where pmprof-diff and pmprof-report get their profiles: a store, a collector or files. */
#pragma once

#include "cli/options.h"
#include "cli/trace_options.h"
#include "naming/namer.h"
#include "upload/reader.h"

typedef struct {
    char *db, *server;
    char **debug_dirs;
    PmAccess access;
    PmQuery query;
    PmTraceOptions trace; /* for a source that is a heap trace */
    PmReader *reader;     /* opened when it is first needed */
    PmNamer *namer;       /* likewise */
} PmSources;

extern const PmOption pm_source_options[]; /* for a PmSources */

void pm_sources_deinit(PmSources *sources);

PmReader *pm_sources_reader(PmSources *sources, GError **error);

/*
 * `source` is a file, "-" for stdin, an experiment ID, a selector, or NULL for all that is stored.
 * The profile has samples, and all the names that debug files give. `types` is as for pm_import,
 * and may be NULL.
 */
PmProfile *pm_sources_load(PmSources *sources, const char *source, PmPool *pool, json_t **types,
                           GError **error);

/* Two profiles, or else two saved results of `pmprof-heap types`. */
typedef struct {
    PmProfile *profile[PM_SIDES];
    json_t *types[PM_SIDES];
} PmSides;

void pm_sides_deinit(PmSides *sides);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmSides, pm_sides_deinit)

/* The same for the two sources of a diff. What it has loaded is the caller's, even on failure. */
gboolean pm_sources_load_sides(PmSources *sources, char *const names[PM_SIDES], PmPool *pool,
                               PmSides *sides, GError **error);

/* Memory over time, from such a source that is no file. It has a track. */
PmHistory *pm_sources_history(PmSources *sources, const char *source, guint top, PmPool *pool,
                              GError **error);

/* The selector of such a source, within the query's range. It opens the reader and the namer. */
PmSelector *pm_sources_select(PmSources *sources, const char *source, GError **error);
