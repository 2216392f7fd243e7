#pragma once

#include "profile/profile.h"

/*
 * Gives the profile that pool's text and stacks, so that its own pool is no longer needed. It is
 * then as if read from its JSON, to the last digit of each sum.
 */
void pm_profile_reintern(PmProfile *profile, PmPool *pool);
