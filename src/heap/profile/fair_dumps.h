/*
 * A call needs a thread that idles. If the only such thread is also the one that works, in long
 * stretches, every dump is from between two jobs, and shows none of what a job holds.
 */
#pragma once

#include "proc/process.h"

/* Fails if that is so. It may watch the process for `patience`. */
gboolean pm_dump_check_fair(const PmProcess *process, gint64 patience, GError **error);
