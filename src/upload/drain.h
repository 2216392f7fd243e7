/* Sends a store's captures to a collector. */
#pragma once

#include "store/sqlite/store.h"
#include "upload/client.h"

typedef struct {
    gboolean shows_progress;
    gint64 added, repeated; /* captures that were new to the collector, and the others */
    gint64 retry_after;     /* how long the server asked to be left alone, or 0 */
    gboolean
        spares_others; /* only some services failed, so the next upload should not be put off */
} PmDelivery;

/*
 * Sends batch after batch until none is left, and adds to the counts of `delivery`. A capture that
 * the collector can never accept is set aside. After a failure, the rest stays for the next call.
 */
gboolean pm_upload_drain(PmStore *store, const char *url, const PmAccess *access,
                         gint64 request_limit, PmDelivery *delivery, GError **error);

/*
 * How long to wait after the given number of failures in a row, or after none. It is at least what
 * the server asked for, up to an hour.
 */
gint64 pm_upload_delay(GRand *random, gint64 interval, guint failures, gint64 retry_after);
