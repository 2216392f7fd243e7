/* Files that hold their own data, scripts and styles, and load nothing. */
#pragma once

#include "base/json.h"
#include "render/web/assets.h"

/* A printable string for a page's data; an empty one for NULL. */
json_t *pm_page_text(const char *text);

/* A page that draws `data` with one part's scripts. Real numbers keep nine digits. */
void pm_page_write_html(GString *out, PmWebPart part, const char *title, const json_t *data);

/* A picture that shows the markup `static_svg` until its scripts run. */
void pm_page_write_svg(GString *out, guint width, guint height, const char *static_svg,
                       const json_t *data);
