#pragma once

#include "store/sqlite/db.h"

/* It is 0 for an empty database. Fails for a file that is not a store, or is past `latest`. */
gboolean pm_store_read_version(PmStore *store, gint64 latest, gint64 *version, GError **error);

/*
 * Runs those of `scripts`, a list that ends with NULL, that the store has not seen: all in one
 * transaction, or none. Fails for a file that is not a store or has seen more scripts.
 */
gboolean pm_store_migrate(PmStore *store, const char *const *scripts, GError **error);
