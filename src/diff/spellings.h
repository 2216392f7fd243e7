/* Stores keep the names that version 1 gave, and some of those are now spelled otherwise. */
#pragma once

#include "profile/profile.h"

typedef struct PmSpellings PmSpellings;

/* `frames` has the PmFrame of both sides, which must outlive the result. */
PmSpellings *pm_spellings_create(GPtrArray *const frames[PM_SIDES]);
void pm_spellings_destroy(PmSpellings *spellings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSpellings, pm_spellings_destroy)

/* The function of one of those frames, as a capture would now name it. */
char *pm_spellings_function(const PmSpellings *spellings, const PmFrame *frame);
