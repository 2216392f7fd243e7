/* pprof's gzipped protocol buffers. */
#pragma once

#include "profile/profile.h"

void pm_pprof_write(GString *out, const PmProfile *profile);
