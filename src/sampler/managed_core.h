/* The core of a .NET process, taken between two collections. */
#pragma once

#include "gdb/dump.h"

gboolean pm_managed_core_estimate(const PmProcess *process, PmGdbDumpEstimate *estimate,
                                  GError **error);

/*
 * As pm_gdb_dump, but pmprof holds the process itself. It fails with PM_ERROR_NOT_FOUND, and writes
 * nothing, if a thread's registers are out of its reach.
 */
gboolean pm_managed_core_write(PmProcess *process, PmGdbHold *hold, int fd, GError **error);
