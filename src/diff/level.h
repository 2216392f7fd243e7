/* Ways to cut the samples of two sides into units that are independent of each other. */
#pragma once

#include "profile/profile.h"

typedef struct {
    int side;
    const PmRun *run;
    const PmCluster *cluster;
    double base; /* its fraction of the side's base */
    PmId key;    /* parts with equal keys, of either side, make one unit */
} PmPart;

typedef enum { PM_BY_CAPTURE, PM_BY_STRETCH, PM_BY_PROCESS, PM_BY_HOST } PmSamplingUnit;

/* One way to cut samples into units that are independent of each other. */
typedef struct {
    PmSamplingUnit unit;
    PmId service;          /* processes and hosts are compared within one service */
    GArray *parts;         /* PmPart, by key */
    guint units[PM_SIDES]; /* an aggregate counts as its members */
    double base[PM_SIDES], squares[PM_SIDES], cubes[PM_SIDES]; /* sums over the units' bases */
    double fine_squares[PM_SIDES]; /* `squares`, had an aggregate's members not been grouped */
    double shared;                 /* the sum of A's base times B's */
    double side_freedom[PM_SIDES], freedom;
    gboolean differs; /* the units differ by more than their captures explain */
} PmLevel;

/* `parts` may have every cut of an aggregate. */
PmLevel pm_level_create(PmSamplingUnit unit, const PmPart *parts, guint count);
void pm_level_deinit(PmLevel *level);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmLevel, pm_level_deinit)

/* An aggregate has each sample once for each way to cut it. This tells the parts for one way. */
gboolean pm_part_serves(const PmPart *part, PmSamplingUnit unit);

void pm_parts_sort_by_service(GArray *parts);

/* The index of the first of those sorted parts that is of another service than `first`. */
guint pm_parts_service_end(const GArray *parts, guint first);

/* Residuals are too small, since the mean was fitted to them. For K equal units: K / (K - 1). */
double pm_level_correction(const PmLevel *level, int side);

/* The index of the first part past the unit that begins at `first`. Adds up the unit's bases. */
guint pm_level_unit_end(const PmLevel *level, guint first, double base[PM_SIDES]);
