/* A profile in any of the output formats. */
#pragma once

#include "cli/output.h"
#include "render/picture.h"

/* `top` is how many functions the text shows. */
void pm_output_append_profile(GString *out, PmFormat format, const PmPicture *picture, guint top);
