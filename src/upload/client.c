#include "upload/client.h"

#include "base/error.h"
#include "base/gzip.h"
#include "base/quick_json.h"
#include "net/secret.h"

void pm_access_deinit(PmAccess *access)
{
    g_free(access->token_file);
    g_free(access->ca_file);
}

gboolean pm_client_check_url(const char *url, GError **error)
{
    return pm_http_check_url(url, "http://127.0.0.1:4680", error);
}

PmClient *pm_client_open(const char *url, const PmAccess *access, gint64 time_limit, GError **error)
{
    g_autofree char *token = NULL;
    if (!pm_client_check_url(url, error) || !pm_http_check_ca_file(access->ca_file, error) ||
        !pm_secret_load(access->token_file, "PMPROF_TOKEN", &token, error))
        return NULL;
    PmClient *client = g_new0(PmClient, 1);
    client->http = pm_http_create(
        url, &(PmHttpSettings){time_limit, access->ca_file, token, .ca_option = "--ca-file"});
    return client;
}

PmClient *pm_client_copy(const PmClient *client)
{
    PmClient *copy = g_new0(PmClient, 1);
    copy->http = pm_http_copy(client->http);
    return copy;
}

void pm_client_close(PmClient *client)
{
    pm_http_destroy(client->http);
    g_free(client);
}

static PmErrorCode code_of(long status, gboolean is_collectors)
{
    enum { BAD_REQUEST = 400, UNAUTHORIZED = 401, FORBIDDEN = 403, TOO_LARGE = 413 };
    if (status == UNAUTHORIZED || status == FORBIDDEN)
        return PM_ERROR_DENIED;
    if (status == TOO_LARGE)
        return PM_ERROR_LIMIT;
    return status == BAD_REQUEST && is_collectors ? PM_ERROR_INVALID : PM_ERROR_UNAVAILABLE;
}

static json_t *perform(PmClient *client, const PmHttpRequest *request, GError **error)
{
    enum { HTTP_OK = 200, REDIRECTIONS = 3 };
    const char *url = pm_http_url(client->http);
    g_auto(PmHttpAnswer) answer = {0};
    gboolean is_answered = pm_http_send(client->http, request, &answer, error);
    client->retry_after = answer.retry_after;
    if (!is_answered) {
        g_prefix_error(error, "cannot reach the collector at %s: ", url);
        return NULL;
    }
    g_autoptr(json_t) document = pm_json_parse_quickly(answer.body->str, answer.body->len, NULL);
    const char *reason = pm_json_text(document, "error");
    if (answer.status == HTTP_OK && document)
        return g_steal_pointer(&document);
    PmErrorCode code = code_of(answer.status, reason != NULL);
    const char *fix = "";
    if (code == PM_ERROR_DENIED && (!reason || strstr(reason, " token")))
        fix = "\nFix: give the right token with --token-file or $PMPROF_TOKEN.";
    else if (answer.status / 100 == REDIRECTIONS)
        fix = "\nFix: give the URL that it redirects to, which may start with https://.";
    pm_fail(error, code, "%s answered %ld: %.500s%s", url, answer.status,
            reason ? reason : "that is not a pmprof-collector's answer", fix);
    return NULL;
}

json_t *pm_client_get(PmClient *client, const char *path, GError **error)
{
    return perform(client, &(PmHttpRequest){path}, error);
}

json_t *pm_client_post(PmClient *client, const char *path, const json_t *body, GError **error)
{
    static const char *const headers[] = {"Content-Type: application/json",
                                          "Content-Encoding: gzip", NULL};
    g_autoptr(GString) text = pm_json_compact(body);
    g_autoptr(GString) packed = pm_gzip(text->str, text->len);
    return perform(client, &(PmHttpRequest){path, headers, packed}, error);
}
