/* Chooses containers by --container, --include and --exclude. */
#pragma once

#include "base/json.h"

/* What patterns are matched with: the labels of the first of its `pids` that can be read. */
json_t *pm_filter_labels(const char *container, const GArray *pids);

/* Whether any of them does. The list may be NULL. */
gboolean pm_filter_matches(json_t *labels, char **patterns);
