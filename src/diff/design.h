/* The shape of an experiment: what each side is divided by, and which samples move together. */
#pragma once

#include "diff/level.h"

typedef enum {
    PM_NORMALIZE_SHARE,   /* values are fractions of each side's time */
    PM_NORMALIZE_STABLE,  /* fractions of A's time, with B scaled by the code that did not change */
    PM_NORMALIZE_CAPTURE, /* threads in a capture, or live bytes in a process, on average */
    /* A design has none of these: they are shares, times a total that is not sampled. */
    PM_NORMALIZE_REQUEST, /* CPU time for a request */
    PM_NORMALIZE_RUN,     /* CPU time for a run of a command */
    PM_NORMALIZE_AUTO,    /* the best that both sides allow */
    PM_NORMALIZE_COUNT,
} PmNormalization;

/* With fewer captures, their variance says little, and each counts as a single draw. */
enum { PM_FEW_CAPTURES = 8 };

/* What jemalloc and Go do unless told otherwise, and so what a file that does not say is given. */
enum { PM_USUAL_SAMPLE_BYTES = 512 << 10 };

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
