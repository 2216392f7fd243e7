/* The flame graph that an SVG shows where scripts do not run. */
#pragma once

#include "render/web/picture.h"

enum { PM_STATIC_SVG_WIDTH = 1200 };

/*
 * Appends SVG elements, with the classes of share/web/palette.css, and returns their height.
 * Their size has a bound, whatever the profile: the thinnest and deepest frames are left out.
 */
guint pm_static_svg_write(GString *out, const PmPicture *picture);
