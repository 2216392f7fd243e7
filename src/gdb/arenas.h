/* glibc malloc's totals, read by GDB through libc's debug symbols from a copy of the arenas. */
#pragma once

#include "gdb/session.h"
#include "profile/capture.h"

/* Sets the arenas and the system and mmapped bytes. `libc` is the module that holds malloc. */
gboolean pm_gdb_read_arenas(const PmGdbSettings *settings, PmSpace *space, const PmModule *libc,
                            PmHeap *heap, GError **error);
