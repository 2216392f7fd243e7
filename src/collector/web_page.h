/* The web page's own files, which are compiled in. */
#pragma once

#include "collector/web.h"

PmWebHandler pm_web_get_page, pm_web_get_script, pm_web_get_style, pm_web_get_icon;
