/* glibc malloc's totals, by memory reads alone, while the process runs. */
#pragma once

#include "profile/heap_stats.h"
#include "symbols/space.h"

/*
 * Sets the figures that could be read consistently, as mallinfo2 would give them, and the arenas
 * if they are wanted. It follows at most `budget` free chunks. The error says what is missing.
 */
gboolean pm_glibc_read(const PmMemory *memory, const PmModule *libc, guint budget,
                       PmHeapStats *stats, GError **error);
