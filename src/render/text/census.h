/* The answers of the census for a terminal, each from its JSON. `top` bounds the rows of a list. */
#pragma once

#include "base/json.h"

typedef void (*PmCensusWriter)(GString *out, const json_t *answer, guint top);

void pm_census_write_types(GString *out, const json_t *answer, guint top);
void pm_census_write_leaks(GString *out, const json_t *answer, guint top);
void pm_census_write_list(GString *out, const json_t *answer, guint top);
void pm_census_write_show(GString *out, const json_t *answer, guint top);
void pm_census_write_why(GString *out, const json_t *answer, guint top);
void pm_census_write_holders(GString *out, const json_t *answer, guint top);
