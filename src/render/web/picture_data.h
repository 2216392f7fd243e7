/* What the scripts of share/web draw. share/web/types.d.ts describes it. */
#pragma once

#include "render/web/picture.h"

/* All of its text is printable UTF-8. The table of functions is left out unless asked for. */
json_t *pm_picture_to_json(const PmPicture *picture, gboolean with_functions);

/* What kind of picture it is, such as "CPU flame graph". */
const char *pm_picture_kind(const PmPicture *picture);

/* The profile that the picture has on that side; NULL for side B unless it is a diff. */
const PmProfile *pm_picture_side(const PmPicture *picture, int side);

/* Turns that side's values into those that are shown: shares, threads or bytes. */
double pm_picture_scale(const PmPicture *picture, int side);

PmValues pm_picture_values(const PmPicture *picture);
