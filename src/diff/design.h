/* The shape of an experiment: what each side is divided by, and which samples move together. */
#pragma once

#include "profile/profile.h"

typedef enum {
    PM_NORMALIZE_SHARE,   /* values are fractions of each side's time */
    PM_NORMALIZE_STABLE,  /* fractions of A's time, with B scaled by the code that did not change */
    PM_NORMALIZE_CAPTURE, /* threads in a capture, or live bytes in a process, on average */
    PM_NORMALIZE_COUNT,
} PmNormalization;

/* With fewer captures, their variance says little, and each counts as a single draw. */
enum { PM_FEW_CAPTURES = 8 };

/* What jemalloc and Go do unless told otherwise, and so what a file that does not say is given. */
enum { PM_USUAL_SAMPLE_BYTES = 512 << 10 };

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

typedef struct {
    const PmProfile *profile[PM_SIDES];
    PmNormalization normalization;
    guint8 *is_stable[PM_SIDES]; /* for each entry; NULL unless the normalization is that */
    double base[PM_SIDES];       /* what a side's values are divided by */
    double unit;                 /* turns that ratio into the diff's value */
    double draw[PM_SIDES];       /* one over the number of independent samples, at best */
    double capture[PM_SIDES];    /* one over the number of captures */
    double sample[PM_SIDES];     /* the bytes that one of a heap's samples stands for, at most */
    PmLevel captures;
    GArray *levels; /* PmLevel: those above captures that have enough units, by service */
} PmDesign;

static inline gboolean pm_design_is_heap(const PmDesign *design)
{
    return design->profile[PM_SIDE_A]->type == PM_TYPE_HEAP;
}

/* Takes the arrays in `is_stable`, which may be NULL. */
PmDesign *pm_design_create(const PmProfile *const profile[PM_SIDES], PmNormalization normalization,
                           guint8 *const is_stable[PM_SIDES]);
void pm_design_destroy(PmDesign *design);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmDesign, pm_design_destroy)

/* The index of the first part past the unit that begins at `first`. Adds up the unit's bases. */
guint pm_level_unit_end(const PmLevel *level, guint first, double base[PM_SIDES]);
