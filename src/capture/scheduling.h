/* How pmprof's own threads are scheduled. A thread ID of 0 means the caller. */
#pragma once

#include <glib.h>

/* Asks the scheduler to run the calling thread promptly whenever it wakes. */
void pm_scheduling_prefer_prompt_wakes(void);

/* Where it is allowed, keeps the calling thread from being preempted. Keep that brief. */
void pm_scheduling_hold_cpu(gboolean hold);

/* The caller's CPU. In a tracer, sched_getcpu would give that of the thread that waits for it. */
int pm_scheduling_cpu(void);

/* Takes the caller's affinity as that of pmprof as a whole. */
void pm_scheduling_note_allowed_cpus(void);

/* Moves the caller off `cpu`, if it is there. Fails if pmprof may run nowhere else. */
gboolean pm_scheduling_avoid(int cpu);

/* Ties a thread to `cpu`. Fails if pmprof as a whole may not run there. */
gboolean pm_scheduling_pin(int tid, int cpu);
