/* A capture of the moment that a core file holds. */
#pragma once

#include "corefile/heap_target.h"

/* The engine must be settled, and not be `attach`. The threads' states are unknown. */
PmCapture *pm_core_capture(const PmSamplerSettings *settings, const PmCoreSource *source,
                           PmPool *pool, GError **error);
