/* Which processes have a pipe or a socket open. */
#pragma once

#include "proc/process_table.h"

/* Empty if the processes have too many descriptors to look through. */
GHashTable *pm_open_files_read(const PmProcessTable *processes);

/*
 * `link` is as in /proc/PID/fd, and `mode` is O_RDONLY, O_WRONLY, or O_RDWR for either. Gives 0
 * unless just one process has it open in that way.
 */
int pm_open_files_holder(GHashTable *files, const char *link, int mode);
