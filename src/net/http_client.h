/*
 * An HTTP client for one server. It verifies certificates, and follows no redirection. It takes a
 * proxy from the environment, unless the server is on loopback.
 */
#pragma once

#include <glib.h>

/* One thread at a time may use it. It keeps its connection between requests. */
typedef struct PmHttp PmHttp;

/* Any text may be NULL. */
typedef struct {
    gint64 time_limit;   /* for each request */
    const char *ca_file; /* trusted instead of the system's authorities */
    const char *token;   /* for Bearer authentication; or else, for Basic: */
    const char *user, *password;
    const char *ca_option; /* the option that gives `ca_file`, for messages; it is not copied */
} PmHttpSettings;

/* Fails with PM_ERROR_USAGE unless `url` can be a server's address, as `example` is. */
gboolean pm_http_check_url(const char *url, const char *example, GError **error);

/* Fails unless `path` is NULL, or a file that can be read and has a certificate. */
gboolean pm_http_check_ca_file(const char *path, GError **error);

PmHttp *pm_http_create(const char *url, const PmHttpSettings *settings);
PmHttp *pm_http_copy(const PmHttp *http); /* with a connection of its own */
void pm_http_destroy(PmHttp *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmHttp, pm_http_destroy)

/* Without a final slash. */
const char *pm_http_url(const PmHttp *http);

typedef struct {
    const char *path;           /* it may have a query, whose values are escaped already */
    const char *const *headers; /* whole lines, and then NULL; or NULL for none */
    const GString *body;        /* NULL for a GET */
} PmHttpRequest;

typedef struct {
    long status;
    gint64 retry_after; /* 0 if the server did not say */
    GString *body;
} PmHttpAnswer;

void pm_http_answer_deinit(PmHttpAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmHttpAnswer, pm_http_answer_deinit)

/*
 * Any status is an answer. Having none is PM_ERROR_UNAVAILABLE, with the cause but not the URL.
 * It fails so, within about a second, once pm_is_cancelled() holds.
 */
gboolean pm_http_send(PmHttp *http, const PmHttpRequest *request, PmHttpAnswer *answer,
                      GError **error);
