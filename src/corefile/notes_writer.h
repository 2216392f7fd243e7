/* A core's headers, and the notes on its process, threads and mapped files, as the kernel's. */
#pragma once

#include "memory/memory_snapshot.h"
#include "proc/process.h"

/* Starts the notes with what does not change while the process runs. */
GByteArray *pm_core_describe_process(const PmProcess *process);

void pm_core_describe_files(GByteArray *notes, const PmMaps *maps);

/*
 * Notes with all the registers, for the work of pm_freeze; empty if the calling thread does not
 * hold `thread` stopped. Its general registers replace what a repair has left in the thread.
 */
GByteArray *pm_core_read_regsets(const PmFrozenThread *thread);

/* `regsets` is from pm_core_read_regsets. If it is empty, the notes have what `thread` knows. */
void pm_core_describe_thread(GByteArray *notes, const PmFrozenThread *thread,
                             const GByteArray *regsets);

/* Writes the headers, and the notes at `end`. `loads` and `end` come from pm_core_layout. */
gboolean pm_core_write_description(int fd, const GArray *loads, guint64 end,
                                   const GByteArray *notes, GError **error);
