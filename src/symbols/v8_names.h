/* How V8 spells generated code in a perf map, and so in the profiles of tools that read one. */
#pragma once

#include "symbols/source.h"

/* Sets the function, without the mark of its tier, and its place. FALSE if `text` is not V8's. */
gboolean pm_v8_name_parse(const char *text, PmPosition *position);
