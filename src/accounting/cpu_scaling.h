/*
 * The kernel says how much CPU time a thread used, and samples say where. This gives the time of a
 * span to its running samples.
 *
 * A thread that used enough for several samples is scaled alone. The others are pooled by name,
 * digits aside, and those that came or went in the span make one more pool. A pool with no sample
 * keeps its time for the next span. What it cannot hope to place becomes PM_UNSAMPLED.
 */
#pragma once

#include "accounting/counters.h"
#include "profile/capture.h"

/* The pools of one process. */
typedef struct PmCpuScaling PmCpuScaling;

/* `encoded` is from pm_cpu_scaling_to_json, or NULL. */
PmCpuScaling *pm_cpu_scaling_create(json_t *encoded);
void pm_cpu_scaling_destroy(PmCpuScaling *scaling);
json_t *pm_cpu_scaling_to_json(const PmCpuScaling *scaling);

typedef struct {
    const GPtrArray *captures; /* PmCapture, with periods; there is one at least */
    const PmCounters *before, *after;
    gboolean is_last;
    PmPool *pool;
} PmSpan;

/* Sets `cpu` in each running sample. Unsampled time is added to the last capture. */
void pm_cpu_scaling_apply(PmCpuScaling *scaling, const PmSpan *span);

/* Whether so much unsampled time, out of `all`, deserves a frame. `sample` is what one is worth. */
gboolean pm_unsampled_is_notable(double seconds, double all, double sample);
