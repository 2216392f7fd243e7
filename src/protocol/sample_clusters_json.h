/* The `spread` of a profile's JSON; docs/reference/formats.md describes it. */
#pragma once

#include "profile/sample_clusters.h"

void pm_spread_write_json(GString *out, PmSpread *spread, gboolean is_packed);

/* The profile has `entries` entries. */
PmSpread *pm_spread_decode(json_t *encoded, guint entries, PmPool *pool, GError **error);
