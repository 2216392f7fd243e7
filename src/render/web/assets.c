#include "render/web/assets.h"

/* The order of the files counts, so it must not be sorted. */
/* clang-format off */
static const char common_scripts[] = {
#include "share/web/dom.js.inc"
#include "share/web/numbers.js.inc"
};
static const char picture_scripts[] = {
#include "share/web/stacks.js.inc"
#include "share/web/tree.js.inc"
#include "share/web/tooltip.js.inc"
#include "share/web/painter.js.inc"
#include "share/web/flame.js.inc"
#include "share/web/table.js.inc"
#include "share/web/summary.js.inc"
#include "share/web/lines.js.inc"
#include "share/web/picture.js.inc"
};
static const char chart_scripts[] = {
#include "share/web/axes.js.inc"
#include "share/web/chart.js.inc"
};
/* clang-format on */
static const char trace_script[] = {
#include "share/web/trace.js.inc"
};
static const char chart_style[] = {
#include "share/web/chart.css.inc"
};
static const char common_styles[] = {
#include "share/web/palette.css.inc"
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
    g_string_append(out, common_scripts);
    if (parts & PM_WEB_PICTURE)
        g_string_append(out, picture_scripts);
    if (parts & PM_WEB_CHARTS)
        g_string_append(out, chart_scripts);
    if (parts == PM_WEB_TRACE)
        g_string_append(out, trace_script);
}

void pm_web_append_style(GString *out, guint parts)
{
    g_string_append(out, common_styles);
    if (parts & PM_WEB_CHARTS)
        g_string_append(out, chart_style);
}
