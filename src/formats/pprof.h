/* pprof's gzipped protocol buffers. */
#pragma once

#include "profile/profile.h"

void pm_pprof_write(GString *out, const PmProfile *profile);

/* The same, not yet gzipped. Equal entries in the same order give equal bytes. */
GString *pm_pprof_encode(const PmProfile *profile);

/* `data` has been unpacked. Fails with PM_ERROR_NOT_FOUND if it is not pprof at all. */
PmProfile *pm_pprof_read(const GString *data, PmPool *pool, GError **error);
