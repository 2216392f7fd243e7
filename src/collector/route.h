/* What the server and the answers to its requests know of each other. */
#pragma once

#include "collector/change_watch.h"
#include "collector/group_commit.h"
#include "naming/namer.h"

typedef struct PmMonitor PmMonitor;

/* They outlive every request. */
typedef struct {
    PmBackend *backend;
    PmIntakeQueue *intake;
    PmMonitor *monitor;
    PmNamer *namer;
    PmChangeWatch *changes;
    char *const *source_dirs; /* may be NULL */
} PmApi;

typedef struct {
    const char *path;
    const GString *body;   /* unpacked */
    GHashTable *arguments; /* of the query, by name */
} PmRequest;

/* NULL if it is absent, or has no value. */
const char *pm_request_argument(const PmRequest *request, const char *name);

/* Both read `since` and `until`, and the second `type` and `group_by`. Any may be absent. */
gboolean pm_request_range(const PmRequest *request, PmTimeRange *range, GError **error);
gboolean pm_request_query(const PmRequest *request, PmQuery *query, GError **error);

/* The server frees the body and the file's name. */
typedef struct {
    const char *content_type;
    GString *body;
    char *file_name;    /* if it is a download; safe in a header */
    const char *policy; /* its Content-Security-Policy; with NULL, it may load and run nothing */
} PmAnswer;

typedef enum { PM_RIGHT_NONE, PM_RIGHT_READ, PM_RIGHT_UPLOAD, PM_RIGHT_COUNT } PmRight;

/* A table of them ends with an empty row. */
typedef struct {
    const char *method, *path;
    PmRight right;
    /* Any thread may call it. The error's code decides the HTTP status. */
    gboolean (*answer)(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                       GError **error);
    gboolean is_vital; /* it is cheap, and is answered under overload too */
} PmRoute;

extern const PmRoute pm_api_routes[], pm_web_page_routes[], pm_web_view_routes[], pm_time_routes[];

/* Takes the document. Returns FALSE if it is NULL. */
gboolean pm_answer_json(PmAnswer *answer, json_t *document);
