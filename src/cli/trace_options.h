/* The options with which pmprof-report and pmprof-diff read a heap trace. */
#pragma once

#include "cli/options.h"
#include "profile/trace_selection.h"

typedef struct {
    PmTraceSelection selection;
    gboolean is_chosen; /* --allocations was given */
    PmTraceFilter filter;
} PmTraceOptions;

extern const PmOption pm_trace_options[]; /* for a PmTraceOptions */

void pm_trace_options_deinit(PmTraceOptions *options);

/* Fails if these are given for other sources, or the others' options for traces. */
gboolean pm_trace_options_check(const PmCommandLine *line, GError **error);

PmTraceRun *pm_trace_options_read(const PmTraceOptions *options, const char *path, PmPool *pool,
                                  GError **error);
