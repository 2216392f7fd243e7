/* Memory over time for people: a verdict, then a chart for each process. */
#pragma once

#include "profile/history.h"

/* The history must have a track. */
void pm_history_write_text(GString *out, const PmHistory *history);
void pm_history_write_html(GString *out, const PmHistory *history, const char *title);
