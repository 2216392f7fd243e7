/* What pt-pmp prints: a count, then the functions leaf first, with the highest count first. */
#pragma once

#include "profile/profile.h"

void pm_pt_pmp_write(GString *out, const PmProfile *profile);
