#include "render/web/picture.h"

#include "render/web/page.h"
#include "render/web/picture_data.h"
#include "render/web/static_svg.h"

void pm_picture_write_svg(GString *out, const PmPicture *picture)
{
    g_autoptr(GString) still = g_string_new(NULL);
    guint height = pm_static_svg_write(still, picture);
    g_autoptr(json_t) data = pm_picture_to_json(picture, FALSE);
    pm_page_write_svg(out, PM_STATIC_SVG_WIDTH, height, still->str, data);
}

void pm_picture_write_html(GString *out, const PmPicture *picture)
{
    g_autoptr(json_t) data = pm_picture_to_json(picture, TRUE);
    pm_page_write_html(out, PM_WEB_PICTURE, picture->title, data);
}
