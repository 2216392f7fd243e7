/* Has a live process's jemalloc write a dump now. */
#pragma once

#include "formats/jemalloc_dump.h"
#include "heap/allocator/jemalloc.h"

/*
 * The dump passes through a file in the target's /tmp, /dev/shm or /var/tmp, which is gone
 * afterwards. Profiling must be on.
 */
PmJemallocDump *pm_dump_call(PmCaller *caller, PmSpace *space, GError **error);
