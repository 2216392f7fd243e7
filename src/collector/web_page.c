/* The web page's own files, which are compiled in. */
#include "collector/route.h"

#include "render/web/assets.h"

static const char page[] = {
#include "share/web/app.html.inc"
};
static const char icon[] = {
#include "share/web/icon.svg.inc"
};
static const char style[] = {
#include "share/web/app.css.inc"
};
/* The order of the files counts, so it must not be sorted. */
/* clang-format off */
static const char scripts[] = {
#include "share/web/app_state.js.inc"
#include "share/web/app_client.js.inc"
#include "share/web/app_changes.js.inc"
#include "share/web/app_overview.js.inc"
#include "share/web/app_timeline.js.inc"
#include "share/web/app_controls.js.inc"
#include "share/web/app_notices.js.inc"
#include "share/web/app_export.js.inc"
#include "share/web/app.js.inc"
};
/* clang-format on */

static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

static gboolean get_page(const PmApi *api G_GNUC_UNUSED, const PmRequest *request G_GNUC_UNUSED,
                         PmAnswer *answer, GError **error G_GNUC_UNUSED)
{
    *answer = (PmAnswer){"text/html; charset=utf-8", g_string_new(page), .policy = policy};
    return TRUE;
}

static gboolean get_script(const PmApi *api G_GNUC_UNUSED, const PmRequest *request G_GNUC_UNUSED,
                           PmAnswer *answer, GError **error G_GNUC_UNUSED)
{
    *answer = (PmAnswer){"text/javascript; charset=utf-8", g_string_new(NULL)};
    pm_web_append_script(answer->body, PM_WEB_PICTURE | PM_WEB_CHARTS);
    g_string_append(answer->body, scripts);
    return TRUE;
}

static gboolean get_style(const PmApi *api G_GNUC_UNUSED, const PmRequest *request G_GNUC_UNUSED,
                          PmAnswer *answer, GError **error G_GNUC_UNUSED)
{
    *answer = (PmAnswer){"text/css; charset=utf-8", g_string_new(NULL)};
    pm_web_append_style(answer->body, PM_WEB_PICTURE | PM_WEB_CHARTS);
    g_string_append(answer->body, style);
    return TRUE;
}

static gboolean get_icon(const PmApi *api G_GNUC_UNUSED, const PmRequest *request G_GNUC_UNUSED,
                         PmAnswer *answer, GError **error G_GNUC_UNUSED)
{
    *answer = (PmAnswer){"image/svg+xml", g_string_new(icon)};
    return TRUE;
}

/* These hold no data, and must load before the page can ask for a token. */
const PmRoute pm_web_page_routes[] = {
    {"GET", "/", PM_RIGHT_NONE, get_page, .is_vital = TRUE},
    {"GET", "/app.js", PM_RIGHT_NONE, get_script, .is_vital = TRUE},
    {"GET", "/app.css", PM_RIGHT_NONE, get_style, .is_vital = TRUE},
    {"GET", "/icon.svg", PM_RIGHT_NONE, get_icon, .is_vital = TRUE},
    {0},
};
