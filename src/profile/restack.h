/* Giving a profile's entries other stacks. */
#pragma once

#include "profile/profile.h"

/* Returns a stack of the same pool, and as complete. */
typedef const PmStack *PmRestacker(const PmStack *stack, void *data);

/* Entries that become equal are merged, in the sample clusters too. No total changes. */
void pm_profile_restack(PmProfile *profile, PmRestacker *restack, void *data);
