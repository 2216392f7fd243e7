/* How much each feature's ratio scatters between the units of a level. */
#pragma once

#include "diff/design.h"
#include "diff/features.h"

typedef struct {
    guint feature;
    double ratio[PM_SIDES];    /* what the level's units give of the side's ratio */
    double variance[PM_SIDES]; /* of that; 0 where a side has too few units to tell */
    double covariance;
} PmScatter;

/* Working memory, so that a level costs no more than the features that it has. */
typedef struct PmScatterer PmScatterer;

PmScatterer *pm_scatterer_create(const PmDesign *design, const PmFeatures *features);
void pm_scatterer_destroy(PmScatterer *scatterer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmScatterer, pm_scatterer_destroy)

/* A PmScatter for each feature that the level has. */
GArray *pm_scatterer_measure(PmScatterer *scatterer, const PmLevel *level);
