/* The frames of some profiles that debug files could improve, and their replacement. */
#pragma once

#include "naming/name_table.h"
#include "profile/profile.h"

typedef struct {
    GHashTable *by_build;     /* a list of PmFrame for each build ID */
    GHashTable *replacements; /* for each such frame: a list of frames, or NULL */
    gboolean has_replacements;
    PmPool *pool;
} PmPlaces;

/* All the profiles are of `pool`. */
void pm_places_init(PmPlaces *places, PmProfile *const *profiles, guint count, PmPool *pool);
void pm_places_deinit(PmPlaces *places);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmPlaces, pm_places_deinit)

/* Whether `names` has the address of each of those frames. */
gboolean pm_places_are_known(const GPtrArray *frames, const PmNameTable *names);

/* Notes the replacements for one build's frames, which must all be known. */
void pm_places_name(PmPlaces *places, const GPtrArray *frames, const PmNameTable *names);

void pm_places_replace(const PmPlaces *places, PmProfile *profile);
