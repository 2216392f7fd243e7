/* Hands one profile to Pyroscope, and makes sense of the answer. */
#pragma once

#include "net/http_client.h"
#include "upload/pyroscope/labels.h"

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

typedef enum {
    PM_PYROSCOPE_ACCEPTED,
    PM_PYROSCOPE_TOO_LARGE, /* a smaller one may pass */
    PM_PYROSCOPE_TOO_OLD,
    PM_PYROSCOPE_REFUSED, /* trying again cannot help */
    PM_PYROSCOPE_FAILED,  /* it may help; and the server may have the profile even so */
} PmPyroscopeResult;

typedef struct {
    PmType type;
    json_t *labels; /* see labels.h */
    gint64 time_us;
    const GString *pprof; /* not gzipped */
} PmPyroscopeUpload;

typedef struct {
    PmHttp *http;
    const PmPyroscopeSettings *settings;
    gint64 time_limit;
    gint64 retry_after; /* what the last answer asked for, or 0 */
} PmPyroscopeClient;

/* It checks the settings that it uses, and reads the password. */
PmHttp *pm_pyroscope_http_create(const PmPyroscopeSettings *settings, gint64 time_limit,
                                 GError **error);

/* Equal uploads make equal requests. Sets `error` unless it is accepted. */
PmPyroscopeResult pm_pyroscope_send(PmPyroscopeClient *client, const PmPyroscopeUpload *upload,
                                    GError **error);

/* What an answer means for a profile of that time. Sets `error` unless it is accepted. */
PmPyroscopeResult pm_pyroscope_result(const PmHttpAnswer *answer, gint64 time_us, GError **error);
