/* Lasting changes for a terminal, for scripts and for the collector's page. */
#pragma once

#include "changes/search.h"

typedef struct {
    const GPtrArray *changes; /* PmLastingChange */
    const PmSelector *selector;
    const PmCpuTimeline *timeline;
    const char *options; /* where pmprof-diff finds the data, quoted and after a space; or "" */
} PmChangesReport;

/* An array with an object for each change. */
json_t *pm_changes_to_json(const PmChangesReport *report);

void pm_changes_write_text(GString *out, const PmChangesReport *report);
