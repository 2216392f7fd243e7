/* A process whose heap is examined, with its binaries. */
#pragma once

#include "corefile/corefile.h"
#include "settings/sampler_settings.h"

typedef struct {
    PmProcess *process;
    PmBinaries *binaries;
    PmSpace *space;        /* its map has been read */
    PmReplica *core;       /* NULL for a live process */
    PmCoreFile *core_file; /* likewise; it owns `core` and `process` */
} PmSubject;

/* The settings must outlive the subject. */
PmSubject *pm_subject_open(const PmSamplerSettings *settings, int pid, GError **error);
/* So must the source. */
PmSubject *pm_subject_open_core(const PmSamplerSettings *settings, const PmCoreSource *source,
                                GError **error);
void pm_subject_close(PmSubject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSubject, pm_subject_close)
