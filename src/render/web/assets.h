/* The files of share/web, which are compiled in. */
#pragma once

#include <glib.h>

typedef enum {
    PM_WEB_PICTURE = 1 << 0,                                /* renderPicture(element, data) */
    PM_WEB_CHARTS = 1 << 1,                                 /* renderCharts(element, data) */
    PM_WEB_TRACE = 1 << 2 | PM_WEB_PICTURE | PM_WEB_CHARTS, /* renderTrace(element, data) */
} PmWebPart;

/* Appends the scripts that define the functions of `parts`. They do nothing by themselves. */
void pm_web_append_script(GString *out, guint parts);

/* Appends the style sheets that those need. */
void pm_web_append_style(GString *out, guint parts);

/* Draws the data that a file holds, once the other scripts have run. */
extern const char pm_web_start_script[];

/* Each has slots, written as a name between two '@'. */
extern const char pm_web_html_template[], pm_web_svg_template[];
