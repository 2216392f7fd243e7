/* Sends a store's captures to Pyroscope. docs/reference/storage.md says what arrives there. */
#pragma once

#include "store/sqlite/store.h"
#include "upload/drain.h"
#include "upload/pyroscope/client.h"

void pm_pyroscope_settings_deinit(PmPyroscopeSettings *settings);

/* It reads the password too. Settings without a URL pass. */
gboolean pm_pyroscope_settings_check(const PmPyroscopeSettings *settings, GError **error);

/* Its name in the spool, which depends on the URL and the tenant; NULL without a URL. */
char *pm_pyroscope_destination(const PmPyroscopeSettings *settings);

/*
 * Sends until nothing is left. After a failure the rest stays for the next call, and
 * `delivery` has `retry_after` and `spares_others`. A throttled service fails it only once all the
 * others are sent.
 */
gboolean pm_pyroscope_drain(PmStore *store, const PmPyroscopeSettings *settings,
                            gint64 request_limit, PmDelivery *delivery, GError **error);
