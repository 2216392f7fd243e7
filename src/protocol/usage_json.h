/* Usage in batches, saved captures and profiles. */
#pragma once

#include "profile/capture.h"

/* An object with every figure; or with `is_brief`, with those that are not 0. */
json_t *pm_usage_to_json(const PmUsage *usage, gboolean is_brief);

/* A figure that is missing is 0, and so are all if `encoded` is NULL or null. */
gboolean pm_usage_from_json(const json_t *encoded, PmUsage *usage, GError **error);

/* A capture's rows, each with its `experiments`; NULL if it has none. */
json_t *pm_usage_rows_to_json(const PmCapture *capture);

/* `encoded` may be NULL. */
gboolean pm_usage_rows_from_json(const json_t *encoded, PmPool *pool, PmCapture *capture,
                                 GError **error);

/* Of a sample whose state and count have been read. */
gboolean pm_sample_check_cpu(const PmSample *sample, GError **error);
