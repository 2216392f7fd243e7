/*
 * How far live bytes come and go, in a process that has no other of its service to be set against.
 * Dumps that follow each other are alike, so more of them need not make their mean any surer: it
 * is given all the variance of one stretch of time. A straight line is taken out first, or a leak
 * would be its own noise.
 */
#pragma once

#include "diff/design.h"
#include "diff/features.h"

typedef struct {
    double variance;    /* of the difference between the sides' ratios */
    double uncertainty; /* for Satterthwaite's rule: each part squared, over its freedom */
} PmHeapVariance;

/* One for each feature, of a design of heaps. */
PmHeapVariance *pm_heap_variances_measure(const PmDesign *design, const PmFeatures *features);
