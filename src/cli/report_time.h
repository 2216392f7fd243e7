/* pmprof-report --timeline and --changes. */
#pragma once

#include "cli/output.h"
#include "cli/sources.h"

/* `function` may be NULL. */
gboolean pm_report_timeline(GString *out, PmSources *sources, const char *source,
                            const char *function, PmFormat format, GError **error);

/* Sets `*has_crossed` if a change is more than the fraction `fail_above`, which may be NaN. */
gboolean pm_report_changes(GString *out, PmSources *sources, const char *source, PmFormat format,
                           double fail_above, gboolean *has_crossed, GError **error);
