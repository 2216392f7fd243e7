/* A heap trace as JSON: docs/reference/formats.md. */
#pragma once

#include "profile/trace_selection.h"

/* With each site that has any of the selection, the largest first. */
void pm_trace_write_json(GString *out, const PmTraceRun *run, const PmTraceSelection *selection);
