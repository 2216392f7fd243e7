/* A heap trace in any format. */
#pragma once

#include "render/format.h"
#include "render/trace/sections.h"

gboolean pm_trace_report_write(GString *out, PmFormat format, const PmTraceReport *report,
                               GError **error);
