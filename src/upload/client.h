/* Talks JSON to a collector. */
#pragma once

#include "base/json.h"

typedef struct PmClient PmClient;

/* Fails with PM_ERROR_USAGE unless `url` can be a collector's address. */
gboolean pm_client_check_url(const char *url, GError **error);

/* `time_limit` holds for each request. */
PmClient *pm_client_create(const char *url, gint64 time_limit);
void pm_client_destroy(PmClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmClient, pm_client_destroy)

/* `path` may have a query, whose values are escaped already. Both return the answer. */
json_t *pm_client_get(PmClient *client, const char *path, GError **error);
json_t *pm_client_post(PmClient *client, const char *path, const json_t *body, GError **error);
