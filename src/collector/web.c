#include "collector/web.h"

#include "collector/web_page.h"
#include "collector/web_views.h"

/* The page's own files hold no data, and must load before it can ask for a token. */
const PmRoute pm_web_routes[] = {
    {"GET", "/", PM_RIGHT_NONE, pm_web_get_page, .is_vital = TRUE},
    {"GET", "/app.js", PM_RIGHT_NONE, pm_web_get_script, .is_vital = TRUE},
    {"GET", "/app.css", PM_RIGHT_NONE, pm_web_get_style, .is_vital = TRUE},
    {"GET", "/icon.svg", PM_RIGHT_NONE, pm_web_get_icon, .is_vital = TRUE},
    {"GET", "/v1/view/profile", PM_RIGHT_READ, pm_web_get_profile},
    {"GET", "/v1/view/diff", PM_RIGHT_READ, pm_web_get_diff},
    {"GET", "/v1/view/memory", PM_RIGHT_READ, pm_web_get_memory},
    {0},
};
