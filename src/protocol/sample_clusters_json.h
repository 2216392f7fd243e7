/* Sample clusters as `spread` in a profile's JSON, which docs/reference/formats.md describes. */
#pragma once

#include "profile/sample_clusters.h"

void pm_sample_clusters_write_json(GString *out, PmSampleClusters *sample_clusters,
                                   gboolean is_packed);

/* The profile has `entries` entries. */
PmSampleClusters *pm_sample_clusters_decode(json_t *encoded, guint entries, PmPool *pool,
                                            GError **error);
