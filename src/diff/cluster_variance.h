/* How much each feature's ratio varies between the units of a level. */
#pragma once

#include "diff/design.h"
#include "diff/features.h"

typedef struct {
    guint feature;
    double ratio[PM_SIDES];    /* what the level's units give of the side's ratio */
    double variance[PM_SIDES]; /* of that; 0 where a side has too few units to tell */
    double covariance;
} PmClusterVariance;

/* Working memory, so that a level costs no more than the features that it has. */
typedef struct PmVarianceEstimator PmVarianceEstimator;

PmVarianceEstimator *pm_variance_estimator_create(const PmDesign *design,
                                                  const PmFeatures *features);
void pm_variance_estimator_destroy(PmVarianceEstimator *estimator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmVarianceEstimator, pm_variance_estimator_destroy)

/* A PmClusterVariance for each feature that the level has. */
GArray *pm_variance_estimator_measure(PmVarianceEstimator *estimator, const PmLevel *level);
