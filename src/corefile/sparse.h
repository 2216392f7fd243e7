/*
 * Writes a core without GDB. It has the same mappings as GDB's, but memory that was only reserved
 * or never touched is not read. That is most of a .NET process.
 */
#pragma once

#include "proc/smaps.h"

/* How many bytes will be copied. */
guint64 pm_sparse_core_bytes(const PmSmaps *smaps);

/*
 * Writes to the empty file `fd`, while all `threads` (PmReplicaThread) are held. It fails with
 * PM_ERROR_LIMIT at the deadline.
 */
gboolean pm_sparse_core_write(const PmProcess *process, const GArray *threads, int fd,
                              gint64 deadline, GError **error);
