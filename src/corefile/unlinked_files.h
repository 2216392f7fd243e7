/*
 * The files without a name that a process maps: shared memory, memfds and deleted files. They can
 * hold data that the process has not touched, and only the file tells where. Reading a hole in
 * shared memory through the mapping would allocate it, at the process's cost.
 */
#pragma once

#include "proc/process.h"

typedef struct PmUnlinkedFiles PmUnlinkedFiles;

/* The process must outlive the result. */
PmUnlinkedFiles *pm_unlinked_files_create(const PmProcess *process);
void pm_unlinked_files_destroy(PmUnlinkedFiles *files);

/*
 * A descriptor that belongs to `files`, or -1. It takes CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN,
 * unless the process has the file open. Each file is looked for once.
 */
int pm_unlinked_files_open(PmUnlinkedFiles *files, const PmMapping *mapping);

/* Whether the mapping's file may be in memory, so that its holes must not be read. */
gboolean pm_unlinked_files_may_be_shmem(const PmUnlinkedFiles *files, const PmMapping *mapping);

/* Appends to `ranges` (PmRange) the pages of the mapping at which its file `fd` has data. */
void pm_unlinked_file_list_data(int fd, const PmMapping *mapping, GArray *ranges);
