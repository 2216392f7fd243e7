/* What the text and the page of a heap trace both show. */
#pragma once

#include "profile/trace_selection.h"
#include "render/chart.h"

typedef struct {
    const PmTraceRun *run;
    PmTraceSelection selection;
    gboolean
        is_chosen; /* else the sites are shown by class, and pprof's live bytes are the leaked */
    PmGrouping grouping;
    guint top; /* how many sites the text shows */
    PmPool *pool;
} PmTraceReport;

/* A line with the process's ending and totals, and another if it has a note. */
char *pm_trace_summary(const PmTrace *trace);

typedef struct {
    char *title;
    GArray *sites; /* PmRankedSite, the largest first; never empty */
} PmTraceSection;

/* PmTraceSection: one of the chosen allocations, or else one for each class. */
GArray *pm_trace_sections(const PmTraceReport *report);

/* All that became of the site's allocations, in a line. */
char *pm_trace_site_figures(const PmTraceRun *run, const PmRankedSite *ranked);

/* Lines on the `most` processes with the highest peaks, and on the filter. They are inert. */
char *pm_trace_run_summary(const PmTraceRun *run, guint most);

/* The traces, the highest peak first. */
GPtrArray *pm_traces_by_peak(const PmTraceRun *run);

/* Its live bytes, stacked by site; NULL if it has had none. */
PmChart *pm_trace_chart(const PmTraceRun *run, const PmTrace *trace);

char *pm_histogram_label(const PmHistogramBar *bar, PmAxis axis);

/* Each bar's length, as a share of the longest. */
double pm_histogram_share(const GArray *bars, guint index, PmTraceMeasure by);

void pm_trace_write_text(GString *out, const PmTraceReport *report);
void pm_trace_write_html(GString *out, const PmTraceReport *report);
