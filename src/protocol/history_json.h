/* Memory over time as JSON: the collector's answer, and pmprof-report's. See
 * docs/reference/formats.md. */
#pragma once

#include "profile/memory_history.h"

json_t *pm_history_encode(const PmHistory *history);
PmHistory *pm_history_decode(json_t *document, PmPool *pool, GError **error);
