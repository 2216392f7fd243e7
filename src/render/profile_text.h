#pragma once

#include "profile/profile.h"

/* The functions with the most time, as a table. */
void pm_profile_write_text(GString *out, const PmProfile *profile);
