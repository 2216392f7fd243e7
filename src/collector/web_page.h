/* The web page's own files, which are compiled in. */
#pragma once

#include "collector/route.h"

extern const PmRoute pm_web_page_routes[];
