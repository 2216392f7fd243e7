/* Talks JSON to a collector. */
#pragma once

#include "base/json.h"
#include "net/http_client.h"

typedef struct {
    PmHttp *http;
    gint64 retry_after; /* how long the last answer asked the client to wait, or 0 */
} PmClient;

/* What lets a client in, and whom it trusts. Either may be NULL. */
typedef struct {
    char *token_file; /* or else $PMPROF_TOKEN */
    char *ca_file;
} PmAccess;

void pm_access_deinit(PmAccess *access);

/* Fails with PM_ERROR_USAGE unless `url` can be a collector's address. */
gboolean pm_client_check_url(const char *url, GError **error);

/* It reads the token now. `time_limit` holds for each request. */
PmClient *pm_client_open(const char *url, const PmAccess *access, gint64 time_limit,
                         GError **error);
PmClient *pm_client_copy(const PmClient *client); /* for another thread */
void pm_client_close(PmClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmClient, pm_client_close)

/*
 * `path` may have a query, whose values are escaped already. Both return the answer, or fail with:
 *   PM_ERROR_INVALID      a collector says that the request is wrong
 *   PM_ERROR_LIMIT        a collector, or a proxy before it, says that it is past a limit
 *   PM_ERROR_DENIED       the token is missing or wrong
 *   PM_ERROR_UNAVAILABLE  anything else
 */
json_t *pm_client_get(PmClient *client, const char *path, GError **error);
json_t *pm_client_post(PmClient *client, const char *path, const json_t *body, GError **error);
