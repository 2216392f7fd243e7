/* Reads the JSON that pmprof-once or pmprof-report wrote. */
#pragma once

#include "profile/selector.h"

/*
 * `is_as_asked` tells that the file has captures, so that the query's range and grouping have been
 * applied. A file of only running threads gives a cpu profile whatever was asked for.
 */
PmProfile *pm_saved_json_read(const char *text, const PmQuery *query, PmPool *pool,
                              gboolean *is_as_asked, GError **error);
