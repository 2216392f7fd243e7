/* Reads what `pmprof-heap types` saved, and knows the results of the other verbs by sight. */
#pragma once

#include "base/json.h"

/* Whether the text is a table or a JSON result of pmprof-heap that is no profile. */
gboolean pm_saved_census_is_in(const char *text, gboolean is_json);

/*
 * Fails, with what the text is instead, unless it is the JSON of `types`. The result has `heap`,
 * `pid` and `program`, which may be null, the totals `count` and `bytes`, and `types`: an object
 * that has a `count` and `bytes` under each name.
 */
json_t *pm_saved_census_read(const char *text, gboolean is_json, GError **error);
