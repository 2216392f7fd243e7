/* speedscope's JSON. */
#pragma once

#include "profile/profile.h"

/* `title` may be any bytes. */
void pm_speedscope_write(GString *out, const PmProfile *profile, const char *title);
