#pragma once

#include "store/backend.h"

/*
 * Copies into a ClickHouse backend the store that `database` holds on those servers, which are all
 * its shards and take the backend's user. They are only read, and what is copied twice counts once.
 */
gboolean pm_ch_import(PmBackend *backend, char **urls, const char *database, GError **error);
