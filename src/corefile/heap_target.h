/* A process whose heap is examined, with its binaries. */
#pragma once

#include "corefile/corefile.h"
#include "settings/sampler_settings.h"

typedef struct PmHeapTarget {
    PmProcess *process;
    PmBinaries *binaries;
    PmSpace *space;         /* its map has been read */
    PmMemorySnapshot *core; /* NULL for a live process */
    PmCoreFile *core_file;  /* likewise; it owns `core` and `process` */
} PmHeapTarget;

/* The settings must outlive the target. */
PmHeapTarget *pm_heap_target_open(const PmSamplerSettings *settings, int pid, GError **error);
/* So must the source. */
PmHeapTarget *pm_heap_target_open_core(const PmSamplerSettings *settings,
                                       const PmCoreSource *source, GError **error);
void pm_heap_target_close(PmHeapTarget *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmHeapTarget, pm_heap_target_close)
