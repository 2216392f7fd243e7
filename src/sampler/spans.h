/* A recording's captures wait here for the end of their span, which gives them their CPU time. */
#pragma once

#include "sampler/target_set.h"

typedef struct PmSpans PmSpans;

/*
 * A process that starts from now on is counted from its start. If `command` is not 0, all are, and
 * the time that passes is that process's alone, so that cores are those of the whole command.
 */
PmSpans *pm_spans_create(PmTargetSet *target_set, int command, PmPool *pool);
void pm_spans_destroy(PmSpans *spans);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSpans, pm_spans_destroy)

/* Takes a capture that the target set has just given. */
void pm_spans_add(PmSpans *spans, PmCapture *capture);

/* For after a wake. Returns the captures that are complete, by their time. */
GPtrArray *pm_spans_collect(PmSpans *spans);

/* What the processes used in their last spans; NaN while one has had none. */
double pm_spans_cores(const PmSpans *spans);

/* Whether a process counts requests under several sets of experiments. */
gboolean pm_spans_have_tagged_requests(const PmSpans *spans);

/* A whole run of the command. */
typedef struct {
    gint64 cpu_time, elapsed;
} PmCommandRun;

/* Returns all the rest. `run` is NULL unless the command has ended by itself. */
GPtrArray *pm_spans_finish(PmSpans *spans, const PmCommandRun *run);
