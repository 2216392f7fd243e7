/* A profile added up by function. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const char *name;
    double total; /* the share of time in the function or its callees; recursion counts once */
    double self;
    const PmEntry *last_seen_in;
} PmFunctionShare;

/* Returns a table from the pool's name to a PmFunctionShare. */
GHashTable *pm_profile_functions(const PmProfile *profile);
