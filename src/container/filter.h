/* Chooses containers by --container, --include and --exclude. */
#pragma once

#include "container/scope.h"

/* Whether it takes more than --host to decide. */
gboolean pm_filter_is_selective(const PmScope *scope);

/* `pid` is one of the container's processes, from which its labels are learned. */
gboolean pm_filter_admits(const PmScope *scope, const char *container, int pid);
