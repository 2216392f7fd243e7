/* pprof's gzipped protocol buffers. */
#pragma once

#include "profile/profile.h"

/* A profile of live bytes may come with one of all that was `allocated`, for two more columns. */
void pm_pprof_write(GString *out, const PmProfile *profile, const PmProfile *allocated);

/* One profile, not yet gzipped. Equal entries in the same order give equal bytes. */
GString *pm_pprof_encode(const PmProfile *profile);

/* `data` has been unpacked. Fails with PM_ERROR_NOT_FOUND if it is not pprof at all. */
PmProfile *pm_pprof_read(const GString *data, PmPool *pool, GError **error);
