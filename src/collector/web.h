/* The web page, and what it asks. */
#pragma once

#include "collector/route.h"

extern const PmRoute pm_web_routes[];
