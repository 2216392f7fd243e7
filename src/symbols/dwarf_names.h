/* The name of a function in DWARF, spelled as pm_name_normalize spells its symbol. */
#pragma once

#include "symbols/dwarf_scopes.h"

/*
 * `unit` is the one whose code has the function. Without a linkage name, the name is put together
 * from the function's scopes and their template arguments. NULL if it has no name.
 */
char *pm_dwarf_function_name(PmScopes *scopes, Dwarf_Die *function, Dwarf_Die *unit);

/* Whether the function's symbol can say more than its own name in DWARF, as in C++ and Rust. */
gboolean pm_dwarf_has_scopes(Dwarf_Die *function, Dwarf_Die *unit);
