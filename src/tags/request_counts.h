/* How many requests a process has served: by pmprof_count_request, a variable or a file. */
#pragma once

#include "base/json.h"
#include "symbols/space.h"
#include "tags/variable_places.h"

/*
 * Counts are a JSON object. A key is the set of experiments that the thread had, and its value a
 * count that wraps around after so many bytes.
 */
typedef struct {
    json_t *counts; /* NULL if there are none to be had */
    guint bytes;
} PmRequestCounts;

/* Set the first two fields. It stays with the space. */
typedef struct {
    PmSpace *space;
    const char *variable; /* of --request-var, which then takes the place of pmprof.h; or NULL */
    guint searched_mappings;
    guint size; /* 0 until the variable is found */
    PmVariableSite site;
    PmLoader loader;
} PmRequestReader;

/* `pointers` are from pm_tag_finder_requests_pointers. Why there are no counts is logged. */
PmRequestCounts pm_request_counts_read(PmRequestReader *reader, const GArray *pointers);

/* The requests under a key of `now` since `before`; -1 if the counter was set back. */
gint64 pm_request_counts_since(const PmRequestCounts *now, const PmRequestCounts *before,
                               const char *set);
