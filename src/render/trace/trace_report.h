/* A heap trace in any format. */
#pragma once

#include "profile/trace_selection.h"
#include "render/format.h"

typedef struct {
    const PmTraceRun *run;
    PmTraceSelection selection;
    gboolean
        is_chosen; /* else the sites are shown by class, and pprof's live bytes are the leaked */
    PmGrouping grouping;
    guint top; /* how many sites the text shows */
    PmPool *pool;
} PmTraceReport;

gboolean pm_trace_report_write(GString *out, PmFormat format, const PmTraceReport *report,
                               GError **error);

/* A line with the process's ending and totals, and another if it has a note. */
char *pm_trace_summary(const PmTrace *trace);
