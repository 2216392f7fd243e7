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
    PM_PYROSCOPE_REFUSED,   /* trying again cannot help */
    PM_PYROSCOPE_THROTTLED, /* a limit on the rate, maybe only for this service */
    PM_PYROSCOPE_FAILED,    /* it may help; and the server may have the profile even so */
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
    gint64 retry_after; /* what the last answer asked for, or 0 */
} PmPyroscopeClient;

/* It checks the settings that it uses, and reads the password. */
PmHttp *pm_pyroscope_http_create(const PmPyroscopeSettings *settings, gint64 time_limit,
                                 GError **error);

/* A UUID that is made from the labels and the content. */
char *pm_pyroscope_upload_id(const PmPyroscopeUpload *upload);

/* Equal uploads make equal requests. */
typedef struct PmPyroscopeRequest PmPyroscopeRequest;
PmPyroscopeRequest *pm_pyroscope_request_create(const PmPyroscopeSettings *settings,
                                                const PmPyroscopeUpload *upload);
void pm_pyroscope_request_destroy(PmPyroscopeRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmPyroscopeRequest, pm_pyroscope_request_destroy)

/* Sets `error` unless it is accepted. */
PmPyroscopeResult pm_pyroscope_send(PmPyroscopeClient *client, const PmPyroscopeRequest *request,
                                    GError **error);

/* What an answer means for a profile of that time. Sets `error` unless it is accepted. */
PmPyroscopeResult pm_pyroscope_result(const PmHttpAnswer *answer, gint64 time_us, GError **error);
