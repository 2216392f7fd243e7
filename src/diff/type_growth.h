/* Two counts of a heap's types, compared. They are exact, so there are no statistics. */
#pragma once

#include "base/json.h"
#include "diff/diff.h"

/* `sides` are from pm_saved_census_read. docs/reference/formats.md describes the result. */
json_t *pm_type_growth(char *const sources[PM_SIDES], json_t *const sides[PM_SIDES],
                       GError **error);

/* The `key` of a row, or of the whole result, on the side "a", "b" or "delta". */
static inline json_int_t pm_growth_figure(const json_t *row, const char *side, const char *key)
{
    return pm_json_integer(json_object_get(row, side), key);
}
