/* What the collector answers, apart from how HTTP carries it. docs/formats.md lists the routes. */
#pragma once

#include "base/json.h"

#include "store/backend.h"

typedef struct PmApi PmApi;

/* The backend must outlive it. */
PmApi *pm_api_open(PmBackend *backend);
void pm_api_close(PmApi *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmApi, pm_api_close)

typedef struct {
    const GString *body;   /* unpacked */
    GHashTable *arguments; /* of the query, by name */
} PmRequest;

typedef struct {
    const char *method, *path;
    /* Any thread may call it. The error's code decides the HTTP status. */
    json_t *(*answer)(PmApi *api, const PmRequest *request, GError **error);
} PmRoute;

/* NULL if there is no such path. */
const PmRoute *pm_api_route(const char *path);
