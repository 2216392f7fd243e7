#pragma once

#include <glib.h>

/* `groups` holds PmOriginGroup, of which it shows `top`. */
void pm_block_origins_write_text(GString *out, const GArray *groups, guint top);
