/* /proc/locks, which lists each waiter below the lock that is in its way. */
#pragma once

#include <glib.h>

/* Empty if it cannot be read. */
GString *pm_file_locks_read(void);

/* The process that keeps `pid` waiting for that file; 0 unless the list names just one. */
int pm_file_locks_holder(const char *locks, int pid, guint64 inode);
