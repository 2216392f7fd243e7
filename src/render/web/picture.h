/* Flame graphs. Each result is self-contained, and uses no network. */
#pragma once

#include "diff/diff.h"

typedef struct {
    const char *title;        /* a source or a program's name, as the user or target gave it */
    const PmProfile *profile; /* it may have no samples; NULL for a diff */
    const PmDiff *diff;       /* else NULL */
    gboolean inverted;        /* leaves are the roots */
} PmPicture;

void pm_picture_write_svg(GString *out, const PmPicture *picture);

/* A page with the flame graph, the functions' table, and each function's callers and callees. */
void pm_picture_write_html(GString *out, const PmPicture *picture);
