/* The one spelling of a function's name, so that a diff shows no change that is not there. */
#pragma once

#include <glib.h>

/* Demangled, and without parameters, Rust hash, symbol version or clone suffix. */
char *pm_name_normalize(const char *symbol);

/* Of two symbols for one address, which names it: negative for `a`, positive for `b`. */
int pm_name_compare_aliases(const char *a, gboolean a_is_local, const char *b, gboolean b_is_local);
