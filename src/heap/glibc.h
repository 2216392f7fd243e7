/* glibc malloc's totals, by memory reads alone, while the process runs. */
#pragma once

#include "profile/capture.h"
#include "symbols/space.h"

/* The most free chunks that one reading follows. */
enum { PM_GLIBC_CHUNK_BUDGET = 200000 };

/*
 * Sets the figures that could be read consistently, as mallinfo2 would give them. Returns FALSE
 * if malloc's structures were not found.
 */
gboolean pm_glibc_read(const PmMemory *memory, const PmModule *libc, PmHeap *heap);
