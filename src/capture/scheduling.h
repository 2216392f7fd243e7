/* How pmprof's own threads are scheduled. A thread ID of 0 means the caller. */
#pragma once

#include <glib.h>

/* Asks the scheduler to run the calling thread promptly whenever it wakes. */
void pm_scheduling_prefer_prompt_wakes(void);

/* Where it is allowed, keeps the calling thread from being preempted. Keep that brief. */
void pm_scheduling_hold_cpu(gboolean hold);

/* Ties a thread to `cpu`. Fails if pmprof as a whole may not run there. */
gboolean pm_scheduling_pin(int tid, int cpu);
