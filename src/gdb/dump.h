/* GDB's generate-core-file on a live process. */
#pragma once

#include "gdb/guard.h"

typedef struct {
    guint64 bytes;    /* that GDB will copy */
    guint64 reserved; /* the part of them that is mere address space */
    guint64 left_out; /* in use and writable, yet excluded or shared with a file */
    gint64 pause;
} PmGdbDumpEstimate;

gboolean pm_gdb_dump_estimate(const PmGdbSettings *settings, const PmProcess *process,
                              PmGdbDumpEstimate *estimate, GError **error);

/* Writes to the empty file `fd`. The caller sets the hold's settings, space, errand and tick. */
gboolean pm_gdb_dump(PmGdbHold *hold, int fd, GError **error);
