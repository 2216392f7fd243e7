/* For a destination that takes a batch bit by bit. */
#pragma once

#include "store/spool.h"

/*
 * Acknowledges the open batch, whose mark is `mark`, as far as its capture `last`. The rest of it
 * stays open. If `last` has been pruned meanwhile, it only counts.
 */
gboolean pm_spool_acknowledge_part(PmStore *store, const char *destination, gint64 mark,
                                   const PmCapture *last, const PmCount *counts, GError **error);
