/* Reads backtraces that gdb, pstack or eu-stack printed, among any other text. */
#pragma once

#include "profile/selector.h"

gboolean pm_backtrace_is_in(const char *text);

/*
 * Each backtrace is a capture and each thread a wall sample. Of the query, only the grouping by
 * thread and `with_sample_clusters` apply. `text` is changed.
 */
PmProfile *pm_backtrace_read(char *text, const PmQuery *query, PmPool *pool);
