/* The collector's answers to queries, as JSON; docs/reference/formats.md describes them. */
#pragma once

#include "profile/profile.h"

/* On one line. It takes `functions`, which may be NULL. See packed_numbers.h for packing. */
void pm_profile_write_json(GString *out, const PmProfile *profile, json_t *functions,
                           gboolean is_packed);
PmProfile *pm_profile_decode(json_t *document, PmPool *pool, GError **error);

/* What pmprof-report adds to a profile: each function's total and self share. */
json_t *pm_functions_encode(const PmProfile *profile);

/* The lists hold PmExperimentSummary. */
json_t *pm_summaries_encode(const GArray *summaries);
GArray *pm_summaries_decode(json_t *document, PmPool *pool, GError **error);
