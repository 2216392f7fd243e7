/*
 * A request holds one profile. The Push API takes several, but then stores some and refuses others
 * under one status, and nobody can tell which to send again.
 */
#include "upload/pyroscope/client.h"

#include "base/error.h"
#include "base/gzip.h"
#include "net/secret.h"

#include <string.h>
#include <unistd.h>

enum {
    HTTP_OK = 200,
    BAD_REQUEST = 400,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    METHOD_NOT_ALLOWED = 405,
    TOO_LARGE = 413,
    UNPROCESSABLE = 422,
    TOO_MANY_REQUESTS = 429,
};

/* The label pyroscope_spy, which says where a profile comes from. */
#define SPY_NAME "pmprof"

static gboolean check_tenant(const char *tenant, GError **error)
{
    return !tenant ||
           g_regex_match_simple("^(?!\\.\\.?\\z)[-A-Za-z0-9!_.*'()]{1,150}\\z", tenant, G_REGEX_RAW,
                                0) ||
           pm_fail(error, PM_ERROR_USAGE,
                   "--pyroscope-tenant must be 1 to 150 letters, digits or any of !-_.*'()");
}

static gboolean load_password(const PmPyroscopeSettings *settings, char **password, GError **error)
{
    if (!settings->user)
        return !settings->password_file ||
               pm_fail(error, PM_ERROR_USAGE, "--pyroscope-password-file needs --pyroscope-user");
    if (strchr(settings->user, ':'))
        return pm_fail(error, PM_ERROR_USAGE,
                       "--pyroscope-user must not hold a colon: the password goes in "
                       "--pyroscope-password-file");
    return pm_secret_load(settings->password_file, "PMPROF_PYROSCOPE_PASSWORD", password, error) &&
           (*password || pm_fail(error, PM_ERROR_USAGE,
                                 "--pyroscope-user needs --pyroscope-password-file or "
                                 "$PMPROF_PYROSCOPE_PASSWORD"));
}

PmHttp *pm_pyroscope_http_create(const PmPyroscopeSettings *settings, gint64 time_limit,
                                 GError **error)
{
    g_autofree char *password = NULL;
    if (!pm_http_check_url(settings->url, "http://127.0.0.1:4040", error) ||
        !check_tenant(settings->tenant, error) || !load_password(settings, &password, error) ||
        !pm_http_check_ca_file(settings->ca_file, error))
        return NULL;
    PmHttpSettings http = {time_limit, settings->ca_file, .user = settings->user,
                           .password = password, .ca_option = "--pyroscope-ca-file"};
    return pm_http_create(settings->url, &http);
}

/* Of version 8. */
char *pm_pyroscope_upload_id(const PmPyroscopeUpload *upload)
{
    g_autoptr(GString) content = pm_json_compact(upload->labels);
    g_string_append_len(content, upload->pprof->str, (gssize)upload->pprof->len);
    g_autofree char *hash =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, content->str, (gssize)content->len);
    return g_strdup_printf("%.8s-%.4s-8%.3s-8%.3s-%.12s", hash, hash + 8, hash + 12, hash + 15,
                           hash + 18);
}

static GString *push_body(const PmPyroscopeUpload *upload, const GString *zipped)
{
    static const char *const names[] = {
        [PM_TYPE_WALL] = "wall", [PM_TYPE_CPU] = "process_cpu", [PM_TYPE_HEAP] = "memory"};
    /* Without __delta__, the server would subtract one memory profile from the next. */
    g_autoptr(json_t) labels = json_pack("{ss ss ss}", "__name__", names[upload->type], "__delta__",
                                         "false", "pyroscope_spy", SPY_NAME);
    json_object_update(labels, upload->labels);
    json_t *pairs = json_array();
    g_autoptr(GPtrArray) keys = pm_pyroscope_label_keys(labels);
    for (guint i = 0; i < keys->len; i++)
        json_array_append_new(pairs, json_pack("{ss sO}", "name", keys->pdata[i], "value",
                                               json_object_get(labels, keys->pdata[i])));
    g_autofree char *id = pm_pyroscope_upload_id(upload);
    g_autofree char *raw = g_base64_encode((const guchar *)zipped->str, zipped->len);
    g_autoptr(json_t) request = json_pack("{s[{so s[{ss ss}]}]}", "series", "labels", pairs,
                                          "samples", "ID", id, "rawProfile", raw);
    return pm_json_compact(request);
}

/* The server takes the type and the exact time from the profile. */
static char *ingest_path(const PmPyroscopeUpload *upload)
{
    g_autoptr(GString) name = g_string_new(pm_json_text(upload->labels, "service_name"));
    g_string_append_c(name, '{');
    const char *separator = "";
    g_autoptr(GPtrArray) keys = pm_pyroscope_label_keys(upload->labels);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        if (g_str_equal(key, "service_name"))
            continue;
        g_string_append_printf(name, "%s%s=%s", separator, key, pm_json_text(upload->labels, key));
        separator = ",";
    }
    g_autofree char *escaped = g_uri_escape_string(g_string_append_c(name, '}')->str, NULL, FALSE);
    gint64 second = upload->time_us / G_TIME_SPAN_SECOND;
    return g_strdup_printf("/ingest?name=%s&from=%ld&until=%ld&format=pprof&spyName=" SPY_NAME,
                           escaped, second, second + 1);
}

/* Any web server can say 200. Pyroscope adds nothing, or an empty object. */
static gboolean is_acknowledgement(const PmHttpAnswer *answer, const json_t *document)
{
    return answer->status == HTTP_OK &&
           (answer->body->len == 0 || (json_is_object(document) && !json_object_size(document)));
}

/* A message starts with the labels, which can hold any text, so only its end is believed. */
static gboolean is_too_large(const char *message)
{
    return g_regex_match_simple(
        "(\\(max_profile_(size_bytes?|stacktrace_samples), |"
        "decompressed size exceeds maximum|payload size exceeds limit)[^']*$",
        message, 0, 0);
}

static PmPyroscopeResult judge_refusal(const char *message, gint64 time_us, const char **advice)
{
    if (is_too_large(message))
        return PM_PYROSCOPE_TOO_LARGE;
    g_autoptr(GRegex) window = g_regex_new(
        "\\(profile timestamp: ([^,']+), the ingestion window (?:starts at (.{19}))?[^']*$", 0, 0,
        NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(window, message, 0, &match))
        return PM_PYROSCOPE_REFUSED;
    g_autofree char *stamp = g_match_info_fetch(match, 1), *start = g_match_info_fetch(match, 2);
    if (start && *start && strncmp(stamp, start, strlen(start)) <= 0)
        return PM_PYROSCOPE_TOO_OLD;
    /* It is too new. If this host thinks so too, its clock was set back, maybe by years. */
    *advice = "; check the clocks of this host and the server";
    return time_us > g_get_real_time() ? PM_PYROSCOPE_REFUSED : PM_PYROSCOPE_FAILED;
}

PmPyroscopeResult pm_pyroscope_result(const PmHttpAnswer *answer, gint64 time_us, GError **error)
{
    g_autoptr(json_t) document = pm_json_parse(answer->body->str, answer->body->len, NULL);
    if (is_acknowledgement(answer, document))
        return PM_PYROSCOPE_ACCEPTED;
    const char *message = pm_json_text(document, "message");
    const char *code = pm_json_text(document, "code"), *advice = "";
    long status = answer->status;
    gboolean is_denied = status == UNAUTHORIZED || status == FORBIDDEN;
    PmPyroscopeResult result = status == TOO_LARGE ? PM_PYROSCOPE_TOO_LARGE : PM_PYROSCOPE_FAILED;
    /* /ingest answers 422 for an outage too. Only the message tells a bad profile from that. */
    if (message && ((status == BAD_REQUEST && g_strcmp0(code, "invalid_argument") == 0) ||
                    (status == UNPROCESSABLE && strstr(message, "invalid_argument: "))))
        result = judge_refusal(message, time_us, &advice);
    else if (status == UNPROCESSABLE && message && is_too_large(message))
        result = PM_PYROSCOPE_TOO_LARGE;
    else if (status == TOO_MANY_REQUESTS ||
             (status == UNPROCESSABLE && message && strstr(message, "resource_exhausted: ")))
        result = PM_PYROSCOPE_THROTTLED;
    else if (is_denied)
        advice = "; check --pyroscope-user, the password and --pyroscope-tenant";
    else if (!message && status <= METHOD_NOT_ALLOWED)
        advice = "; is --pyroscope the server's address, without the path of an API?";
    g_autofree char *brief = message ? g_utf8_make_valid(message, (gssize)strnlen(message, 2000))
                                     : g_strdup("no reason given");
    gboolean may_pass = result == PM_PYROSCOPE_FAILED || result == PM_PYROSCOPE_THROTTLED;
    PmErrorCode kind = may_pass ? PM_ERROR_UNAVAILABLE : PM_ERROR_INVALID;
    pm_fail(error, is_denied ? PM_ERROR_DENIED : kind, "Pyroscope answered %ld: %s%s", status,
            brief, advice);
    return result;
}

struct PmPyroscopeRequest {
    char *path;
    GString *body;
    gint64 time_us;
};

PmPyroscopeRequest *pm_pyroscope_request_create(const PmPyroscopeSettings *settings,
                                                const PmPyroscopeUpload *upload)
{
    gboolean is_push = settings->api == PM_PYROSCOPE_PUSH;
    g_autoptr(GString) zipped = pm_gzip(upload->pprof->str, upload->pprof->len);
    PmPyroscopeRequest *request = g_new(PmPyroscopeRequest, 1);
    request->path = is_push ? g_strdup("/push.v1.PusherService/Push") : ingest_path(upload);
    request->body = is_push ? push_body(upload, zipped) : g_steal_pointer(&zipped);
    request->time_us = upload->time_us;
    return request;
}

void pm_pyroscope_request_destroy(PmPyroscopeRequest *request)
{
    g_string_free(request->body, TRUE);
    g_free(request->path);
    g_free(request);
}

PmPyroscopeResult pm_pyroscope_send(PmPyroscopeClient *client, const PmPyroscopeRequest *request,
                                    GError **error)
{
    const PmPyroscopeSettings *settings = client->settings;
    g_autofree char *tenant =
        settings->tenant ? g_strconcat("X-Scope-OrgID: ", settings->tenant, NULL) : NULL;
    const char *headers[] = {settings->api == PM_PYROSCOPE_PUSH
                                 ? "Content-Type: application/json"
                                 : "Content-Type: application/octet-stream",
                             tenant, NULL};
    g_auto(PmHttpAnswer) answer = {0};
    gboolean is_answered = pm_http_send(
        client->http, &(PmHttpRequest){request->path, headers, request->body}, &answer, error);
    client->retry_after = answer.retry_after;
    if (is_answered)
        return pm_pyroscope_result(&answer, request->time_us, error);
    g_prefix_error(error, "cannot reach Pyroscope at %s: ", pm_http_url(client->http));
    return PM_PYROSCOPE_FAILED;
}
