/*
 * What pmprof-report and pmprof-diff make of a collector's data: as the JSON that the page draws,
 * or as a file to download. docs/reference/api.md has the arguments.
 */
#pragma once

#include "collector/route.h"

extern const PmRoute pm_web_view_routes[];
