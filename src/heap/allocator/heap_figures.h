/* The heap figures that go with a capture, and the fuller ones of `pmprof-heap stats`. */
#pragma once

#include "profile/heap_stats.h"
#include "settings/sampler_settings.h"

/* A figure that cannot be had is left as it is. */
void pm_heap_figures_read(const PmSamplerSettings *settings, PmSpace *space, PmHeap *heap);

/* Adds the arenas, a managed heap and what is missing, and follows far longer free lists. */
void pm_heap_stats_read(const PmSamplerSettings *settings, PmSpace *space, PmHeapStats *stats);
