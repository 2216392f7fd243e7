/* The `spread` of a profile's JSON; docs/formats.md describes it. */
#pragma once

#include "profile/spread.h"

json_t *pm_spread_encode(PmSpread *spread);

/* The profile has `entries` entries. */
PmSpread *pm_spread_decode(json_t *encoded, guint entries, PmPool *pool, GError **error);
