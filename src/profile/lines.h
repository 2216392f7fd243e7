/* A profile added up by the lines of its functions. */
#pragma once

#include "profile/profile.h"

typedef struct {
    int line;           /* 0 for what has none */
    double total, self; /* shares of the whole profile; recursion counts once */
    const PmEntry *last_seen_in;
} PmLineShare;

/* Another build may have other code on the same lines, so each is apart. */
typedef struct {
    const char *function, *file, *build_id; /* the last two may be NULL */
    double total;
    const PmEntry *last_seen_in;
    GPtrArray *lines; /* PmLineShare, in order */
} PmFunctionLines;

/* PmFunctionLines, the largest first: of one function, or with NULL of all that have a file. */
GPtrArray *pm_profile_lines(const PmProfile *profile, const char *function);
