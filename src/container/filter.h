/* Chooses containers by --container, --include and --exclude. */
#pragma once

#include "container/scope.h"

/* Whether it takes more than --host to decide. */
gboolean pm_filter_is_selective(const PmScope *scope);

/* The container's labels are those of the first of its `pids` that can be read. */
gboolean pm_filter_admits(const PmScope *scope, const char *container, const GArray *pids);
