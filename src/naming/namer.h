/*
 * Names the frames of stripped builds when a profile is read, from debug directories and from the
 * servers of $DEBUGINFOD_URLS. Only a confined helper parses the files. Names are remembered within
 * a bound until their files change, and failures for a while. Any thread may use a namer.
 */
#pragma once

#include "profile/profile.h"

typedef struct PmNamer PmNamer;

typedef enum {
    PM_NAMER_WAITS,   /* for every helper to end or reach its time limit */
    PM_NAMER_HURRIES, /* what takes long goes on in the background, and serves later calls */
} PmNamerPace;

/* `debug_dirs` may be NULL, and must outlive the result. Fails if one is no directory. */
PmNamer *pm_namer_create(char **debug_dirs, PmNamerPace pace, GError **error);
void pm_namer_destroy(PmNamer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmNamer, pm_namer_destroy)

/*
 * The profiles are of `pool`. A build is named in all of their frames or in none, so that no
 * function is split between two names. Failures are logged.
 */
void pm_namer_name(PmNamer *namer, PmProfile *const *profiles, guint count, PmPool *pool);

/* Ends all helpers and all waiting, for good. */
void pm_namer_cancel(PmNamer *namer);
