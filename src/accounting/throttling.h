/* For how long a process's cgroup has been held to its CPU quota. */
#pragma once

#include "proc/process.h"

/* In nanoseconds, added up over CPUs; -1 if pmprof cannot see that cgroup. */
gint64 pm_throttled_time(const PmProcess *process);
