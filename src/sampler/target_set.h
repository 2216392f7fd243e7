/* The processes of a recording, each kept open from capture to capture. */
#pragma once

#include "container/scope.h"
#include "sampler/sampler.h"

typedef struct PmTargetSet PmTargetSet;

/* If `command` is not 0, the target set is that process and its descendants instead of `scope`. */
PmTargetSet *pm_target_set_create(PmSampler *sampler, const PmScope *scope, int command);
void pm_target_set_destroy(PmTargetSet *target_set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmTargetSet, pm_target_set_destroy)

/* Looks for newcomers, and lends all the PIDs (int). NULL means that none is left to wait for. */
const GArray *pm_target_set_update(PmTargetSet *target_set);

/* Does pm_sampler_await_instant for the members that have been captured before. */
gboolean pm_target_set_await_instant(PmTargetSet *target_set, PmPreemptDelay *delay,
                                     GError **error);

/* Follows the process into a new program. */
PmCapture *pm_target_set_capture(PmTargetSet *target_set, int pid, gboolean with_heap,
                                 GError **error);

/* NULL unless the process is a member, and open. */
PmTarget *pm_target_set_find(const PmTargetSet *target_set, int pid);
