/* A core file of a live process, from the checks beforehand to the file's name. */
#pragma once

#include "sampler/subject.h"

typedef struct {
    gint64 pause;
    guint64 size, size_on_disk;
    guint64 left_out; /* see PmGdbDumpEstimate */
} PmCoreReport;

/* A failure leaves `path` as it was. The process is not stopped if the space or time cannot do. */
gboolean pm_core_writer_run(const PmGdbSettings *settings, PmSubject *subject, const char *path,
                            PmCoreReport *report, GError **error);
