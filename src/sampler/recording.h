/* Many captures in a row, at random times, of a set of processes that may change. */
#pragma once

#include "container/scope.h"
#include "sampler/sampler.h"
#include "sampler/totals.h"

#include <signal.h>

typedef struct {
    const PmSamplerSettings *settings;
    const PmScope *scope;
    /* If not 0, this child and its descendants are recorded instead, until it ends. */
    pid_t command;
    sigset_t signals; /* from pm_command_block_signals */
    PmPool *pool;
    gint64 duration; /* 0 for no end */
    gint64 period;
    /*
     * Unless 0, the period may fall to this, as far as the budget pays: while the targets use less
     * than a core, to get one running sample in each `period`; and while one counts tagged
     * requests, since only samples tell what each tag costs.
     */
    gint64 least_period;
    double max_overhead;
    /*
     * Gets each PmCapture once, up to a second after it was taken; or a minute, if large debug
     * information has yet to be read. FALSE ends the recording.
     */
    gboolean (*take)(const GPtrArray *captures, void *data, GError **error);
    /* Unless NULL, it is called ten times a second, and no capture waits for names. FALSE ends it.
     */
    gboolean (*watch)(void *data);
    void *data;
} PmRecordingPlan;

/*
 * Records until the time is up, the targets have ended, or a signal such as Ctrl-C's comes.
 * Signals are passed on to a command instead, which is left for the caller to reap.
 * It adds to `totals`.
 */
gboolean pm_record(const PmRecordingPlan *plan, PmRecordingTotals *totals, GError **error);
