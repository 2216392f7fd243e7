/* The web page, and what it asks. */
#pragma once

#include "collector/route.h"

typedef gboolean PmWebHandler(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                              GError **error);

extern const PmRoute pm_web_routes[];
