/* A core's headers, and the notes on its process, threads and mapped files, as the kernel's. */
#pragma once

#include "memory/memory_snapshot.h"
#include "proc/process.h"

/* Starts the notes with what does not change while the process runs. */
GByteArray *pm_core_describe_process(const PmProcess *process);

void pm_core_describe_files(GByteArray *notes, const PmMaps *maps);

/* `regsets` holds PmRegset. With none, the notes have the registers that `thread` knows. */
void pm_core_describe_thread(GByteArray *notes, const PmFrozenThread *thread,
                             const GArray *regsets);

/* Writes the headers, and the notes at `end`. `loads` and `end` come from pm_core_layout. */
gboolean pm_core_write_description(int fd, const GArray *loads, guint64 end,
                                   const GByteArray *notes, GError **error);
