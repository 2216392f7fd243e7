/* A profile added up by function. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const char *name;
    double total; /* the share of time in the function or its callees; recursion counts once */
    double self;
    const PmEntry *last_seen_in;
} PmFunctionShare;

/* PmFunctionShare, those with the most time of their own first. */
GPtrArray *pm_profile_functions(const PmProfile *profile);

/* The largest first. Those that differ only by rounding keep their order. */
void pm_functions_sort_by_total(GPtrArray *functions);

/* The function of that name, or else the only one that has it as a part, in any letter case.
 * Builds are apart, as below. */
const char *pm_profile_find_function(const PmProfile *profile, const char *name, GError **error);

/*
 * Equal offsets in different builds are different functions. If the profile has a module without
 * names in several builds, this gives a copy in which those are "module@BUILD+0x1290". Else NULL.
 */
PmProfile *pm_profile_with_builds_apart(const PmProfile *profile, PmPool *pool);
