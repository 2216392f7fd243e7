/* Sends a store's captures to a Pyroscope server. docs/reference/storage.md says what arrives
 * there. */
#pragma once

#include "store/sqlite/store.h"

typedef enum { PM_PYROSCOPE_PUSH, PM_PYROSCOPE_INGEST } PmPyroscopeApi;

/* All zero is the default. */
typedef struct {
    char *url; /* NULL if nothing is to be sent */
    PmPyroscopeApi api;
    char *tenant;
    char *user;
    char *password_file; /* or else $PMPROF_PYROSCOPE_PASSWORD */
    char *ca_file;
    gint64 max_age;
    guint64 max_size;
} PmPyroscopeSettings;

void pm_pyroscope_settings_deinit(PmPyroscopeSettings *settings);

/* It reads the password too. Settings without a URL pass. */
gboolean pm_pyroscope_settings_check(const PmPyroscopeSettings *settings, GError **error);

/* Its name in the spool, which depends on the URL and the tenant; NULL without a URL. */
char *pm_pyroscope_destination(const PmPyroscopeSettings *settings);

/*
 * Sends until nothing is left. After a failure the rest stays for the next call, and
 * `*retry_after` is how long the server asked to be left alone, or 0.
 */
gboolean pm_pyroscope_drain(PmStore *store, const PmPyroscopeSettings *settings,
                            gint64 request_limit, gint64 *retry_after, GError **error);
