/* The one spelling of a function's name, so that a diff shows no change that is not there. */
#pragma once

#include <glib.h>

/* Follows the name of the function that an entry of the PLT leads to. */
#define PM_PLT_SUFFIX "@plt"

/* How much of its build ID tells a function without a symbol from those of other builds. */
enum { PM_BUILD_TAG_DIGITS = 8 };

/*
 * C++ or Rust, with libiberty's DMGL_ options; NULL if it is neither. It stops a little past
 * PM_MAX_NAME bytes, since a symbol of a few hundred can spell out to terabytes.
 */
char *pm_name_demangle(const char *mangled, int options);

/*
 * Removes from a demangled name what DWARF does not have: tags such as "[abi:cxx11]", which in
 * libc++ change with each release, and the "ul" of "array<int, 3ul>". Returns `name`.
 */
char *pm_name_simplify_cxx(char *name);

/* With "[...]" for type arguments, which Go's function table has before 1.21 and DWARF never. */
char *pm_name_simplify_go(const char *name);

/* Demangled, and without parameters, version or clone suffix; simplified, or as pm_rust_name. */
char *pm_name_normalize(const char *symbol);

/* Of two symbols for one address, which names it: negative for `a`, positive for `b`. */
int pm_name_compare_aliases(const char *a, gboolean a_is_local, const char *b, gboolean b_is_local);

/*
 * Of a function without a symbol, "module+0x1290" or "module@BUILD+0x1290": the length of the
 * module's name. 0 for any other function.
 */
gsize pm_name_unnamed_module(const char *function);

/* The "+0x1290" of such a function. */
const char *pm_name_unnamed_offset(const char *function);

/* Such a function as "module@BUILD+0x1290"; NULL for any other, or if `build_id` is NULL. */
char *pm_name_with_build(const char *function, const char *build_id);
