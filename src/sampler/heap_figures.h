/* The heap figures that go with a capture. */
#pragma once

#include "profile/capture.h"
#include "sampler/settings.h"

/* A figure that cannot be had is left as it is. */
void pm_heap_figures_read(const PmSamplerSettings *settings, PmSpace *space, PmHeap *heap);
