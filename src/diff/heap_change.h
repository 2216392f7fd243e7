#pragma once

#include "diff/change.h"

/*
 * Compares the mean of a process's heap figures. A value is NaN where a side has none. Captures of
 * one process hardly differ, so there is an interval only if there are several processes.
 */
void pm_heap_compare(const PmProfile *const profile[PM_SIDES], gboolean share_processes,
                     PmChange changes[PM_HEAP_FIGURE_COUNT]);
