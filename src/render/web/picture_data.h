/* What the scripts of share/web draw. share/web/types.d.ts describes it. */
#pragma once

#include "render/web/picture.h"

/* All of its text is printable UTF-8. The table of functions is left out unless asked for. */
json_t *pm_picture_to_json(const PmPicture *picture, gboolean with_functions);
