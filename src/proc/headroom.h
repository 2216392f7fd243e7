/* How much memory pmprof can take without getting another process killed. */
#pragma once

#include <glib.h>

/* The least that the machine, or any cgroup that pmprof is in, has free or can reclaim. */
guint64 pm_headroom_bytes(void);
