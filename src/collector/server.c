#include "collector/server.h"

#include "base/error.h"
#include "base/gzip.h"
#include "base/log.h"
#include "base/units.h"

#include <microhttpd.h>
#include <string.h>

enum { MAX_BODY = 8 << 20, MAX_UNPACKED = 32 << 20, MAX_CONNECTIONS = 256, IDLE_SECONDS = 30 };

typedef struct MHD_Connection Connection;

/* What has arrived of one request. */
typedef struct {
    GString *body;
    gboolean too_large;
} Upload;

static const char *header(Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

static enum MHD_Result respond(Connection *connection, guint status, PmAnswer *answer)
{
    g_autoptr(GString) text = answer->body;
    g_autofree char *disposition =
        answer->file_name ? g_strdup_printf("attachment; filename=\"%s\"", answer->file_name)
                          : NULL;
    g_free(answer->file_name);
    g_autoptr(GString) packed = strstr(header(connection, MHD_HTTP_HEADER_ACCEPT_ENCODING), "gzip")
                                    ? pm_gzip(text->str, text->len)
                                    : NULL;
    const GString *body = packed ? packed : text;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body->len, body->str, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer->content_type);
    MHD_add_response_header(response, "Content-Security-Policy",
                            answer->policy ? answer->policy : "default-src 'none'");
    if (disposition)
        MHD_add_response_header(response, "Content-Disposition", disposition);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (packed)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(Connection *connection, guint status, const char *reason)
{
    g_autofree char *valid = g_utf8_make_valid(reason, -1);
    PmAnswer answer;
    pm_answer_json(&answer, json_pack("{si ss}", "version", 1, "error", valid));
    return respond(connection, status, &answer);
}

static enum MHD_Result refuse_size(Connection *connection)
{
    g_autofree char *reason =
        g_strdup_printf("the body is larger than the limit of %s", pm_size_text(MAX_BODY).text);
    return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, reason);
}

static guint status_of(const GError *error)
{
    if (pm_error_is(error, PM_ERROR_LIMIT))
        return MHD_HTTP_CONTENT_TOO_LARGE;
    if (pm_error_is(error, PM_ERROR_INVALID) || pm_error_is(error, PM_ERROR_USAGE))
        return MHD_HTTP_BAD_REQUEST;
    pm_log_once("%s", error->message);
    return MHD_HTTP_SERVICE_UNAVAILABLE;
}

static enum MHD_Result collect_argument(void *arguments, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                        const char *name, const char *value)
{
    g_hash_table_insert(arguments, (void *)name, (void *)value);
    return MHD_YES;
}

static gboolean dispatch(PmApi *api, Connection *connection, const PmRoute *route,
                         const GString *body, PmAnswer *answer, GError **error)
{
    g_autoptr(GString) unpacked = NULL;
    if (g_ascii_strcasecmp(header(connection, MHD_HTTP_HEADER_CONTENT_ENCODING), "gzip") == 0 &&
        !(body = unpacked = pm_gunzip(body->str, body->len, MAX_UNPACKED, error)))
        return FALSE;
    g_autoptr(GHashTable) arguments = g_hash_table_new(g_str_hash, g_str_equal);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, collect_argument, arguments);
    return route->answer(api, &(PmRequest){route->path, body, arguments}, answer, error);
}

/* Refuses what the headers show to be wrong, before the body is read. */
static enum MHD_Result begin(Connection *connection, const PmRoute *route, const char *method,
                             void **state)
{
    if (!route)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "no such path; try /v1/experiments");
    if (!g_str_equal(method, route->method)) {
        g_autofree char *reason = g_strdup_printf("%s takes %s", route->path, route->method);
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, reason);
    }
    if (g_ascii_strtoull(header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10) > MAX_BODY)
        return refuse_size(connection);
    Upload *upload = *state = g_new0(Upload, 1);
    upload->body = g_string_new(NULL);
    return MHD_YES;
}

static enum MHD_Result handle(void *api, Connection *connection, const char *path,
                              const char *method, const char *version G_GNUC_UNUSED,
                              const char *data, size_t *size, void **state)
{
    const PmRoute *route = pm_route_find(path);
    Upload *upload = *state;
    if (!upload)
        return begin(connection, route, method, state);
    if (*size > 0) {
        upload->too_large |= upload->body->len + *size > MAX_BODY;
        if (!upload->too_large)
            g_string_append_len(upload->body, data, (gssize)*size);
        *size = 0;
        return MHD_YES;
    }
    if (upload->too_large)
        return refuse_size(connection);
    g_autoptr(GError) error = NULL;
    PmAnswer answer;
    return dispatch(api, connection, route, upload->body, &answer, &error)
               ? respond(connection, MHD_HTTP_OK, &answer)
               : refuse(connection, status_of(error), error->message);
}

static void finish(void *data G_GNUC_UNUSED, Connection *connection G_GNUC_UNUSED, void **state,
                   enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
    g_autofree Upload *upload = g_steal_pointer(state);
    if (upload)
        g_string_free(upload->body, TRUE);
}

PmServer *pm_server_start(int listener, PmApi *api, GError **error)
{
    PmServer *server = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        handle, api, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, finish, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (guint)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (guint)IDLE_SECONDS, MHD_OPTION_END);
    if (!server)
        pm_fail_errno(error, "cannot start the HTTP server");
    return server;
}

void pm_server_stop(PmServer *server)
{
    MHD_stop_daemon(server);
}
