/* Which types grew, for a terminal, from the JSON of pm_type_growth. */
#pragma once

#include "base/json.h"

void pm_type_growth_write_text(GString *out, const json_t *growth, guint top);
