/*
 * What pmprof-report and pmprof-diff make of a collector's data: as the JSON that the page draws,
 * or as a file to download. docs/reference/api.md has the arguments.
 */
#pragma once

#include "collector/web.h"

PmWebHandler pm_web_get_profile, pm_web_get_diff, pm_web_get_memory;
