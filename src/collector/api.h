/* Uploads, and what the reading commands ask. docs/reference/api.md lists the routes. */
#pragma once

#include "collector/route.h"

extern const PmRoute pm_api_routes[];
