/* A finished ledger of allocation stacks, in words and as charts. */
#pragma once

#include "profile/ledger.h"
#include "render/chart.h"

/* The stacks by fate, at most `top` in all. */
void pm_ledger_write_text(GString *out, const PmLedger *ledger, guint top);

/* Live bytes over time: the stacks that matter most, on top of each other, and the rest as one. */
PmChart *pm_ledger_chart(const PmLedger *ledger);

/* A page with that chart, and one for each fate. */
void pm_ledger_write_html(GString *out, const PmLedger *ledger);
