/* The functions that binaries take from others, and what the loader has bound them to. */
#pragma once

#include "symbols/space.h"

/* `names` ends with NULL. `module` must have a binary. */
gboolean pm_module_imports_any(const PmModule *module, const char *const *names);

/* Whether any binary calls one of these functions of the C library, be that shared or linked in. */
gboolean pm_space_imports_any(PmSpace *space, const char *const *names);

/*
 * What the module's global offset table holds for a function; 0 if it has no such entry. Until a
 * lazy binding is made, that is an address in the module itself.
 */
guint64 pm_module_binding(PmSpace *space, const PmModule *module, const char *name);
