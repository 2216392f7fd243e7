/*
 * Spells a C++ function from DWARF as the demangler would spell its symbol. GCC records no linkage
 * name for lambdas, for what is in an anonymous namespace, or for any template over those.
 */
#pragma once

#include "symbols/dwarf_scopes.h"

/* It stops a little past PM_MAX_NAME bytes. */
char *pm_cxx_function_name(PmScopes *scopes, Dwarf_Die *function);
