#pragma once

#include "store/store.h"

/*
 * Runs those of `scripts`, a list that ends with NULL, that the store has not seen: all in one
 * transaction, or none. Fails for a file that is not a store or has seen more scripts.
 */
gboolean pm_store_migrate(PmStore *store, const char *const *scripts, GError **error);
