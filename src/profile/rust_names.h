/*
 * The spelling that Rust's legacy and v0 manglings have in common. The first has no generic
 * arguments and does not number closures, and the second does not show the module of an impl.
 */
#pragma once

#include <glib.h>

/*
 * Respells a demangled path without its hash; a second pass changes nothing. `symbol` is the
 * mangled name, or NULL if that is not known. Only it tells a trait's default method in v0.
 */
char *pm_rust_name(const char *demangled, const char *symbol);

/* Whether a demangled name has marks that only Rust makes. */
gboolean pm_rust_name_is_evident(const char *demangled);
