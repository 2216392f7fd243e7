/*
 * LeakSanitizer stops the threads of its own process with ptrace, from a child. It skips one that
 * pmprof holds, and then reports as leaked whatever only that thread points to.
 */
#pragma once

#include "proc/maps.h"

gboolean pm_leak_checker_is_linked(const PmMaps *maps);

/* The PID of that child, or 0. `threads` are PmThread. It does not allocate. */
int pm_leak_checker_find(const GPtrArray *threads);
