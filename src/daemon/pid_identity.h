/* Ties each PID that the user gave to the process that had it then, since PIDs are reused. */
#pragma once

#include <glib.h>

/* From a PID to its start time, both as pointers. */
typedef GHashTable PmPidIdentities;

/* Whether the PID was recorded for a process that no longer has it. */
gboolean pm_pid_identities_is_stale(PmPidIdentities *identities, int pid);

/* Records new PIDs (int), and removes those whose process has ended. `pids` may be NULL. */
void pm_pid_identities_drop_ended(PmPidIdentities *identities, GArray *pids);
