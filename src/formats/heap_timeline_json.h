/* The JSON that pmprof-heap profile prints. */
#pragma once

#include "profile/heap_timeline.h"

/* The ledger must be finished. The stacks are written one at a time, a line each. */
void pm_ledger_write_json(GString *out, const PmLedger *ledger);
