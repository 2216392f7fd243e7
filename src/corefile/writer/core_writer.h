/* A core file of a live process, from the checks beforehand to the file's name. */
#pragma once

#include "corefile/heap_target.h"

typedef struct {
    gint64 pause; /* set even on failure */
    guint64 size, size_on_disk;
    guint64 left_out;   /* in use and writable, yet excluded or shared with a file */
    guint64 unexamined; /* see PmPageSelection */
} PmCoreReport;

/* A failure leaves `path` as it was. The process is not stopped if the space or time cannot do. */
gboolean pm_core_writer_run(PmHeapTarget *target, const char *path, gint64 max_pause,
                            PmCoreReport *report, GError **error);
