/* The store as the queue of what is yet to be uploaded. Each destination has its own place. */
#pragma once

#include "profile/capture.h"
#include "store/store.h"

/*
 * Returns the captures of the open batch, sealing a new one if there is none. It stays the same
 * until it is acknowledged. An empty list means that all is sent. `*mark` identifies the batch.
 */
GPtrArray *pm_spool_next(PmStore *store, const char *destination, PmPool *pool, gint64 *mark,
                         GError **error);

gboolean pm_spool_acknowledge(PmStore *store, const char *destination, gint64 mark, GError **error);
