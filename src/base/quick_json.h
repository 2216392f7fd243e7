#pragma once

#include "base/json.h"

/* Gives what pm_json_parse does, in a fraction of the time if the text is mostly plain ASCII. */
json_t *pm_json_parse_quickly(const char *text, gsize size, GError **error);
