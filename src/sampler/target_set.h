/* The processes of a recording, each kept open from capture to capture. */
#pragma once

#include "container/scope.h"
#include "sampler/sampler.h"

typedef struct PmRoster PmRoster;

/* If `command` is not 0, the roster is that process and its descendants instead of `scope`. */
PmRoster *pm_roster_create(PmSampler *sampler, const PmScope *scope, int command);
void pm_roster_destroy(PmRoster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmRoster, pm_roster_destroy)

/* Looks for newcomers and drops those that ended. FALSE means that none is left to wait for. */
gboolean pm_roster_update(PmRoster *roster);

/* Does pm_sampler_await_instant for the members that have been captured before. */
gboolean pm_roster_await_instant(PmRoster *roster, PmPreemptDelay *delay, GError **error);

/* PIDs (int). */
const GArray *pm_roster_pids(const PmRoster *roster);

/* Follows the process into a new program. */
PmCapture *pm_roster_capture(PmRoster *roster, int pid, gboolean with_heap, GError **error);
