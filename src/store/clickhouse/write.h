#pragma once

#include "store/backend.h"

/* As PmBackend's `add`. A shard that fails fails only the uploads that have captures for it. */
void pm_ch_add(PmBackend *backend, const GPtrArray *intakes);
