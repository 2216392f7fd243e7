/* The classes that GCC makes for lambdas. DWARF gives them no name. */
#pragma once

#include "symbols/dwarf_scopes.h"

/* Fails unless `type` is such a class. `call` may be left without an entry, with a NULL `addr`. */
gboolean pm_closure_find_call(Dwarf_Die *type, Dwarf_Die *call);

/* The Dwarf_Die of the closures that come before `closure` in the source of `scope`. */
GArray *pm_closures_before(Dwarf_Die *closure, Dwarf_Die *scope);

/* Whether its compiler numbers the lambdas of each signature apart, as GCC does from 13 on. */
gboolean pm_closure_is_numbered_by_signature(Dwarf_Die *closure);
