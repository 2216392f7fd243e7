/* A burst: warm captures of the running threads, which join the capture that came before them. */
#pragma once

#include "sampler/sampler.h"

#include <signal.h>

typedef struct {
    /* They are fixed beforehand: to end by what was found would favour the cheaper phases. */
    guint instants;
    gint64 period;
    gint64 most_time, most_cost; /* for when those were far off the mark */
    sigset_t ends;               /* blocked signals that end it, and stay pending */
} PmBurstPlan;

/*
 * Adds to the target's last capture, until the plan or the process ends. Returns the cost: the
 * larger of pmprof's CPU time and the sum of each instant's longest stop, which is `*stopped`.
 * The capture then needs pm_deferred_names_apply.
 */
gint64 pm_burst_run(PmSampler *sampler, PmTarget *target, const PmBurstPlan *plan,
                    PmCapture *capture, gint64 *stopped);
