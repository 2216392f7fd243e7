#include "upload/client.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/gzip.h"

#include <curl/curl.h>
#include <string.h>

enum { CONNECT_LIMIT_MS = 10000, MAX_ANSWER = 1 << 30, HTTP_OK = 200 };

struct PmClient {
    CURL *curl;
    char *url;
    gint64 time_limit;
};

gboolean pm_client_check_url(const char *url, GError **error)
{
    g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    /* The text is not repeated: it may hold a password. */
    if (strchr(url, '@'))
        return pm_fail(error, PM_ERROR_USAGE, "a URL must not hold a user or a password");
    if (!parsed || !g_uri_get_host(parsed) || !*g_uri_get_host(parsed) || g_uri_get_query(parsed) ||
        g_uri_get_fragment(parsed) ||
        !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(parsed)))
        return pm_fail(error, PM_ERROR_USAGE, "'%s' is not a URL such as http://127.0.0.1:4680",
                       url);
    return TRUE;
}

PmClient *pm_client_create(const char *url, gint64 time_limit)
{
    PmClient *client = g_new(PmClient, 1);
    *client = (PmClient){curl_easy_init(), g_strdup(url), time_limit};
    while (g_str_has_suffix(client->url, "/"))
        client->url[strlen(client->url) - 1] = '\0';
    return client;
}

void pm_client_destroy(PmClient *client)
{
    curl_easy_cleanup(client->curl);
    g_free(client->url);
    g_free(client);
}

static size_t receive(char *data, size_t size, size_t count, void *answer)
{
    if (((GString *)answer)->len + size * count > MAX_ANSWER)
        return 0;
    g_string_append_len(answer, data, (gssize)(size * count));
    return size * count;
}

static json_t *read_answer(const PmClient *client, const GString *text, GError **error)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    g_autoptr(json_t) answer = pm_json_parse(text->str, text->len, NULL);
    const char *reason = json_string_value(json_object_get(answer, "error"));
    if (status == HTTP_OK && answer)
        return g_steal_pointer(&answer);
    pm_fail(error, PM_ERROR_UNAVAILABLE, "%s answered %ld: %.500s", client->url, status,
            reason ? reason : "that is not a pmprof-collector's answer");
    return NULL;
}

static json_t *perform(PmClient *client, const char *path, GError **error)
{
    g_autofree char *url = g_strconcat(client->url, path, NULL);
    g_autoptr(GString) answer = g_string_new(NULL);
    char reason[CURL_ERROR_SIZE] = "";
    CURL *curl = client->curl;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pmprof/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_LIMIT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(client->time_limit / PM_MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    CURLcode status = curl_easy_perform(curl);
    json_t *result = status == CURLE_OK ? read_answer(client, answer, error) : NULL;
    if (status != CURLE_OK)
        pm_fail(error, PM_ERROR_UNAVAILABLE, "cannot reach the collector at %s: %s", client->url,
                *reason ? reason : curl_easy_strerror(status));
    curl_easy_reset(curl);
    return result;
}

json_t *pm_client_get(PmClient *client, const char *path, GError **error)
{
    return perform(client, path, error);
}

json_t *pm_client_post(PmClient *client, const char *path, const json_t *body, GError **error)
{
    g_autoptr(GString) text = pm_json_compact(body);
    g_autoptr(GString) packed = pm_gzip(text->str, text->len);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    headers = curl_slist_append(headers, "Content-Encoding: gzip");
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, packed->str);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, (long)packed->len);
    json_t *answer = perform(client, path, error);
    curl_slist_free_all(headers);
    return answer;
}
