/* The one spelling of a function's name, so that a diff shows no change that is not there. */
#pragma once

#include <glib.h>

/*
 * C++ or Rust, with libiberty's DMGL_ options; NULL if it is neither. It stops a little past
 * PM_MAX_NAME bytes, since a symbol of a few hundred can spell out to terabytes.
 */
char *pm_name_demangle(const char *mangled, int options);

/* Demangled, and without parameters, Rust hash, symbol version or clone suffix. */
char *pm_name_normalize(const char *symbol);

/* Of two symbols for one address, which names it: negative for `a`, positive for `b`. */
int pm_name_compare_aliases(const char *a, gboolean a_is_local, const char *b, gboolean b_is_local);
