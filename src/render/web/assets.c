#include "render/web/assets.h"

static const char dom_script[] = {
#include "share/web/dom.js.inc"
};
static const char numbers_script[] = {
#include "share/web/numbers.js.inc"
};
static const char stacks_script[] = {
#include "share/web/stacks.js.inc"
};
static const char tree_script[] = {
#include "share/web/tree.js.inc"
};
static const char tooltip_script[] = {
#include "share/web/tooltip.js.inc"
};
static const char painter_script[] = {
#include "share/web/painter.js.inc"
};
static const char flame_script[] = {
#include "share/web/flame.js.inc"
};
static const char table_script[] = {
#include "share/web/table.js.inc"
};
static const char summary_script[] = {
#include "share/web/summary.js.inc"
};
static const char picture_script[] = {
#include "share/web/picture.js.inc"
};
static const char axes_script[] = {
#include "share/web/axes.js.inc"
};
static const char chart_script[] = {
#include "share/web/chart.js.inc"
};
static const char chart_style[] = {
#include "share/web/chart.css.inc"
};
static const char palette_style[] = {
#include "share/web/palette.css.inc"
};
static const char picture_style[] = {
#include "share/web/picture.css.inc"
};

const char pm_web_start_script[] = {
#include "share/web/start.js.inc"
};
const char pm_web_html_template[] = {
#include "share/web/page.html.inc"
};
const char pm_web_svg_template[] = {
#include "share/web/image.svg.inc"
};

void pm_web_append_script(GString *out, guint parts)
{
    static const char *const picture[] = {stacks_script,  tree_script,   tooltip_script,
                                          painter_script, flame_script,  table_script,
                                          summary_script, picture_script};
    g_string_append(out, dom_script);
    g_string_append(out, numbers_script);
    for (gsize i = 0; (parts & PM_WEB_PICTURE) && i < G_N_ELEMENTS(picture); i++)
        g_string_append(out, picture[i]);
    if (parts & PM_WEB_CHARTS)
        g_string_append(g_string_append(out, axes_script), chart_script);
}

void pm_web_append_style(GString *out, guint parts)
{
    g_string_append(out, palette_style);
    g_string_append(out, picture_style);
    if (parts & PM_WEB_CHARTS)
        g_string_append(out, chart_style);
}
