/* The files of share/web, which are compiled in. */
#pragma once

#include <glib.h>

/* Appends the scripts that define renderPicture(element, data). They do nothing by themselves. */
void pm_web_append_script(GString *out);

/* Appends the style sheets that renderPicture needs. */
void pm_web_append_style(GString *out);

/* Draws the data that a file holds, once the other scripts have run. */
extern const char pm_web_start_script[];

/* Each has slots, written as a name between two '@'. */
extern const char pm_web_html_template[], pm_web_svg_template[];
