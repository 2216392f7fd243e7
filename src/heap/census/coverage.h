/* How much of a process's memory the objects of its graph account for. */
#pragma once

#include "heap/census/graph.h"

/* Bytes in pages that hold data, whether in memory or in swap. Mapped files do not count. */
typedef struct {
    guint64 all;
    guint64 uncovered; /* those outside any object */
} PmCoverage;

/* The graph must have a snapshot. */
PmCoverage pm_coverage_measure(const PmGraph *graph);
