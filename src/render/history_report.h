/* Memory over time for people: a verdict, then a chart for each process. */
#pragma once

#include "base/json.h"
#include "profile/memory_history.h"
#include "render/format.h"

/* What a page draws: ChartsData in share/web/types.d.ts. */
json_t *pm_history_to_charts(const PmHistory *history, const char *title);

/* `source` is NULL for all that is stored. */
char *pm_history_title(const char *source);

/* In one of PM_HISTORY_FORMATS. The history must have a track. `source` is as above. */
void pm_history_report_write(GString *out, PmFormat format, const PmHistory *history,
                             const char *source);
