/* A finished ledger of allocation stacks, in words and as charts. */
#pragma once

#include "profile/heap_timeline.h"

/* The stacks by fate, at most `top` in all. */
void pm_ledger_write_text(GString *out, const PmLedger *ledger, guint top);

/* A page with a chart of live bytes over time, and one for each fate. */
void pm_ledger_write_html(GString *out, const PmLedger *ledger);
