/* The causes that a diff of two ranges still shows, once the search for their time is allowed for.
 */
#pragma once

#include "changes/range_source.h"
#include "diff/result.h"

typedef struct {
    char *name;
    PmChange change;
    gboolean needs_focus; /* a diff of all functions has too many tests to show it */
} PmCause;

typedef struct {
    PmValues unit;
    PmChange total;
    GArray *causes; /* PmCause, without cost that has only moved */
} PmConfirmation;

/*
 * `looks` is how many independent times the search had to choose from. `suspects` are the names
 * whose own series have shown a change beyond doubt, so that each needs only a single test.
 */
PmConfirmation *pm_confirmation_take(const PmRangeSource *source, const PmTimeRange range[PM_SIDES],
                                     double looks, GHashTable *suspects, GError **error);
void pm_confirmation_destroy(PmConfirmation *confirmation);
