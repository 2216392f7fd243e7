/* Long arrays of numbers as JSON text. jansson's values take many times the time and memory. */
#pragma once

#include <glib.h>

/* Each appends `before`, and then the number. */
void pm_append_whole(GString *out, char before, guint64 value);
void pm_append_real(GString *out, char before, double value);
