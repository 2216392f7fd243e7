/* One wake of the daemon: choose targets, capture them, store the result. It runs as a job. */
#pragma once

#include "base/clock_jump.h"
#include "daemon/allotment.h"
#include "daemon/cpu_use.h"
#include "daemon/job.h"
#include "daemon/pid_identity.h"
#include "daemon/settings.h"

typedef struct {
    const PmDaemonSettings *settings;
    const char *container;   /* NULL outside host mode */
    GHashTable *quarantined; /* PIDs that crashed or hung an earlier wake */
    const PmCpuUse *cpu_use;
    const PmAllotment *allotment;
    gboolean has_gdb; /* it is its turn, where the engine was not given */
    gint64 period;
    guint32 seed;
    PmPidIdentities *identities;
    gint64 previous_us; /* when the wake before it began; 0 for the first */
    PmClockJumpDetector *clock;
    GHashTable *known_deadlocks; /* their IDs, as pointers */
} PmWake;

void pm_wake_run(void *wake, PmJobReport *report);

/* Only finds out whether the filters admit the container, which can mean reading its files. */
void pm_wake_check_filters(void *wake, PmJobReport *report);
