/* Sends a store's captures to a collector. */
#pragma once

#include "store/store.h"
#include "upload/client.h"

/* Sends batch after batch until none is left. After a failure, the rest stays for the next call. */
gboolean pm_upload_drain(PmStore *store, const char *url, const PmAccess *access,
                         gint64 request_limit, GError **error);

/* How long to wait after the given number of failures in a row, or after none. */
gint64 pm_upload_delay(GRand *random, gint64 interval, guint failures);
