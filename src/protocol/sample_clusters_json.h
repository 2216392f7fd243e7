/* Sample clusters, as the key `spread` of a profile's JSON; docs/reference/formats.md describes it.
 */
#pragma once

#include "profile/sample_clusters.h"

void pm_sample_clusters_write_json(GString *out, PmSampleClusters *sample_clusters,
                                   gboolean is_packed);

/* The profile has `entries` entries. */
PmSampleClusters *pm_sample_clusters_decode(json_t *encoded, guint entries, PmPool *pool,
                                            GError **error);
