/* The addresses of symbols in a process, by their raw names. Each gives 0 if there is none. */
#pragma once

#include "symbols/space.h"

/* Of a type such as STT_FUNC, in the binary or its debug file. `module` may be NULL. */
guint64 pm_lookup_symbol(const PmModule *module, const char *name, int type);

/* The first of `names` in the library whose name begins so, or without one in the executable. */
guint64 pm_lookup_function(PmSpace *space, const char *library, const char *const *names);
