/* What a flame graph shows: a profile or a diff. */
#pragma once

#include "diff/diff.h"

typedef struct {
    const char *title;        /* a source or a program's name, as the user or target gave it */
    const PmProfile *profile; /* it may have no samples; NULL for a diff */
    const PmDiff *diff;       /* else NULL */
    gboolean inverted;        /* leaves are the roots */
    const char *period;       /* the time range that was asked for, in words; or NULL */
    char *const *source_dirs; /* whose lines a page may hold; or NULL */
} PmPicture;

/* What kind of picture it is, such as "CPU flame graph". */
const char *pm_picture_kind(const PmPicture *picture);

/* The profile that the picture has on that side; NULL for side B unless it is a diff. */
const PmProfile *pm_picture_side(const PmPicture *picture, int side);

/* Turns that side's values into those that are shown: see PmValues. */
double pm_picture_scale(const PmPicture *picture, int side);

PmValues pm_picture_values(const PmPicture *picture);
