/* How V8 spells generated code in a perf map, and so in the profiles of tools that read one. */
#pragma once

#include "symbols/source.h"

/* Sets the function, without the mark of its tier, and its place. FALSE if `text` is not V8's. */
gboolean pm_v8_name_parse(const char *text, PmPosition *position);

/*
 * "(anonymous shop.js:12:7)", by where its parameters begin. The script's directory is left out,
 * since it differs between installations. `script` is "" for code that was evaluated.
 */
char *pm_v8_name_anonymous(const char *script, int line, int column);

/* The path of a script, which V8 may know by a file URL. NULL for "". */
char *pm_v8_name_file(const char *script);
