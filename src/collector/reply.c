#include "collector/reply.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/gzip.h"
#include "base/log.h"

#include <gnutls/gnutls.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { LEAST_PACKED = 1024 };
enum { CLIENT_CLOSED_REQUEST = 499 }; /* as nginx logs it */
#define LINGER_TIME (2 * PM_SECOND)
#define RETRY_SECONDS "1"

static const struct {
    guint status;
    const char *name;
} causes[PM_REFUSED_COUNT] = {
    [PM_REFUSED_NOT] = {MHD_HTTP_OK, "ok"},
    [PM_REFUSED_INVALID] = {MHD_HTTP_BAD_REQUEST, "invalid"},
    [PM_REFUSED_TOKEN] = {MHD_HTTP_UNAUTHORIZED, "token"},
    [PM_REFUSED_FORBIDDEN] = {MHD_HTTP_FORBIDDEN, "forbidden"},
    [PM_REFUSED_NOT_FOUND] = {MHD_HTTP_NOT_FOUND, "not_found"},
    [PM_REFUSED_METHOD] = {MHD_HTTP_METHOD_NOT_ALLOWED, "method"},
    [PM_REFUSED_SLOW] = {MHD_HTTP_REQUEST_TIMEOUT, "slow"},
    [PM_REFUSED_TOO_LARGE] = {MHD_HTTP_CONTENT_TOO_LARGE, "too_large"},
    [PM_REFUSED_CONNECTIONS] = {MHD_HTTP_TOO_MANY_REQUESTS, "connections"},
    [PM_REFUSED_QUERIES] = {MHD_HTTP_TOO_MANY_REQUESTS, "queries"},
    [PM_REFUSED_BODIES] = {MHD_HTTP_SERVICE_UNAVAILABLE, "bodies"},
    [PM_REFUSED_UNAVAILABLE] = {MHD_HTTP_SERVICE_UNAVAILABLE, "unavailable"},
    [PM_REFUSED_ABANDONED] = {CLIENT_CLOSED_REQUEST, "abandoned"},
};

gboolean pm_refuse(PmRefusal *refusal, PmRefusalCause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    *refusal = (PmRefusal){cause, g_utf8_make_valid(reason, -1)};
    return FALSE;
}

gboolean pm_refuse_for_error(PmRefusal *refusal, const GError *error)
{
    PmRefusalCause cause = PM_REFUSED_UNAVAILABLE;
    if (pm_error_is(error, PM_ERROR_LIMIT))
        cause = PM_REFUSED_TOO_LARGE;
    else if (pm_error_is(error, PM_ERROR_INVALID) || pm_error_is(error, PM_ERROR_USAGE))
        cause = PM_REFUSED_INVALID;
    else
        pm_log_once("%s", error->message);
    return pm_refuse(refusal, cause, "%s", error->message);
}

guint pm_refusal_status(PmRefusalCause cause)
{
    return causes[cause].status;
}

const char *pm_refusal_name(PmRefusalCause cause)
{
    return causes[cause].name;
}

static gboolean is_passing(guint status)
{
    return status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE;
}

const char *pm_request_header(struct MHD_Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

static struct MHD_Response *create_response(struct MHD_Connection *connection, GString *body)
{
    gboolean packs = body->len >= LEAST_PACKED &&
                     strstr(pm_request_header(connection, MHD_HTTP_HEADER_ACCEPT_ENCODING), "gzip");
    if (packs) {
        g_autoptr(GString) plain = body;
        body = pm_gzip_quickly(plain->str, plain->len);
    }
    gsize size = body->len;
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        size, g_string_free(body, FALSE), g_free);
    if (packs)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    return response;
}

static enum MHD_Result respond(struct MHD_Connection *connection, guint status, PmAnswer *answer)
{
    g_autofree char *file_name = answer->file_name;
    g_autofree char *disposition =
        file_name ? g_strdup_printf("attachment; filename=\"%s\"", file_name) : NULL;
    const char *const headers[][2] = {
        {"Content-Type", answer->content_type},
        {"Content-Disposition", disposition},
        {"Content-Security-Policy", answer->policy ? answer->policy : "default-src 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
        {"Retry-After", is_passing(status) ? RETRY_SECONDS : NULL},
        {"WWW-Authenticate", status == MHD_HTTP_UNAUTHORIZED ? "Bearer realm=\"pmprof\"" : NULL},
    };
    struct MHD_Response *response = create_response(connection, answer->body);
    for (gsize i = 0; i < G_N_ELEMENTS(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result pm_reply(struct MHD_Connection *connection, PmAnswer *answer)
{
    return respond(connection, MHD_HTTP_OK, answer);
}

static PmAnswer answer_of(const PmRefusal *refusal)
{
    PmAnswer answer;
    pm_answer_json(&answer, json_pack("{si ss}", "version", 1, "error", refusal->reason));
    return answer;
}

enum MHD_Result pm_reply_refusal(struct MHD_Connection *connection, const PmRefusal *refusal)
{
    PmAnswer answer = answer_of(refusal);
    return respond(connection, pm_refusal_status(refusal->cause), &answer);
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void pm_reply_interrupt(struct MHD_Connection *connection, const PmRefusal *refusal)
{
    guint status = pm_refusal_status(refusal->cause);
    g_autoptr(GString) body = answer_of(refusal).body;
    g_autofree char *text = g_strdup_printf(
        "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: application/json\r\n"
        "%sContent-Length: %zu\r\n\r\n%s",
        status, MHD_get_reason_phrase_for(status),
        is_passing(status) ? "Retry-After: " RETRY_SECONDS "\r\n" : "", body->len, body->str);
    const union MHD_ConnectionInfo *tls =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    /* It fits any socket's buffer. If it cannot be sent, there is nobody left to tell. */
    if (tls)
        gnutls_record_send(tls->tls_session, text, strlen(text));
    else
        send(socket_of(connection), text, strlen(text), MSG_NOSIGNAL);
}

void pm_reply_linger(struct MHD_Connection *connection)
{
    struct pollfd client = {socket_of(connection), POLLIN};
    shutdown(client.fd, SHUT_WR);
    for (gint64 deadline = pm_now() + LINGER_TIME; pm_now() < deadline;) {
        char discarded[8192];
        struct timespec left = pm_time_left(deadline);
        if (ppoll(&client, 1, &left, NULL) <= 0 ||
            recv(client.fd, discarded, sizeof discarded, 0) <= 0)
            return;
    }
}
