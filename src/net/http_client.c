#include "net/http_client.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/input.h"
#include "base/units.h"
#include "net/listen.h"

#include <curl/curl.h>
#include <signal.h>
#include <string.h>

enum { CONNECT_LIMIT_MS = 10000, MAX_ANSWER = 1 << 30, MAX_RETRY_SECONDS = 86400 };

struct PmHttp {
    CURL *curl;
    char *url;
    const char *ca_option;
    char reason[CURL_ERROR_SIZE];
};

gboolean pm_http_check_url(const char *url, const char *example, GError **error)
{
    g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    /* The text is not repeated: it may hold a password. */
    if (strchr(url, '@'))
        return pm_fail(error, PM_ERROR_USAGE, "a URL must not hold a user or a password");
    if (!parsed || !g_uri_get_host(parsed) || !*g_uri_get_host(parsed) || g_uri_get_query(parsed) ||
        g_uri_get_fragment(parsed) ||
        !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(parsed)))
        return pm_fail(error, PM_ERROR_USAGE, "'%.*s' is not a URL such as %s",
                       (int)strcspn(url, "?"), url, example);
    return TRUE;
}

gboolean pm_http_check_ca_file(const char *path, GError **error)
{
    enum { MAX_CA_FILE = 16 << 20 };
    if (!path)
        return TRUE;
    g_autoptr(GString) text = pm_input_read("the CA file", path, MAX_CA_FILE, error);
    if (!text)
        return FALSE;
    return strstr(text->str, "CERTIFICATE-----") ||
           pm_fail(error, PM_ERROR_USAGE, "the CA file %s holds no certificate in PEM", path);
}

static size_t receive(char *data, size_t size, size_t count, void *answer)
{
    if (((GString *)answer)->len + size * count > MAX_ANSWER)
        return 0;
    g_string_append_len(answer, data, (gssize)(size * count));
    return size * count;
}

/* libcurl calls it about once a second even while nothing arrives. */
static int is_cancelled(void *data G_GNUC_UNUSED, curl_off_t to_receive G_GNUC_UNUSED,
                        curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                        curl_off_t sent G_GNUC_UNUSED)
{
    return pm_is_cancelled();
}

static void set_access(CURL *curl, const PmHttpSettings *settings)
{
    if (settings->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, settings->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (settings->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings->token);
    } else if (settings->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, settings->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, settings->password);
    }
}

/* Before 7.84, libcurl's own start is not safe among threads. */
static void *start_libcurl(void *data G_GNUC_UNUSED)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    return NULL;
}

/* libcurl would ask $http_proxy even for loopback: it would get the token, and reach its own. */
static void avoid_proxy_for_loopback(CURL *curl, const char *url)
{
    g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    if (parsed && g_uri_get_host(parsed) && pm_host_is_loopback(g_uri_get_host(parsed)))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
}

PmHttp *pm_http_create(const char *url, const PmHttpSettings *settings)
{
    static GOnce once = G_ONCE_INIT;
    (void)g_once(&once, start_libcurl, NULL);
    PmHttp *http = g_new(PmHttp, 1);
    *http = (PmHttp){curl_easy_init(), g_strdup(url),
                     settings->ca_option ? settings->ca_option : "a CA file"};
    while (g_str_has_suffix(http->url, "/"))
        http->url[strlen(http->url) - 1] = '\0';
    CURL *curl = http->curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pmprof/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_LIMIT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(settings->time_limit / PM_MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->reason);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    set_access(curl, settings);
    avoid_proxy_for_loopback(curl, url);
    return http;
}

PmHttp *pm_http_copy(const PmHttp *http)
{
    PmHttp *copy = g_new(PmHttp, 1);
    *copy = (PmHttp){curl_easy_duphandle(http->curl), g_strdup(http->url), http->ca_option};
    curl_easy_setopt(copy->curl, CURLOPT_ERRORBUFFER, copy->reason);
    return copy;
}

static sigset_t only_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

/*
 * With CURLOPT_NOSIGNAL, which threads need, OpenSSL can raise SIGPIPE when it uses or ends a
 * connection that the server has closed. Returns the mask for drop_sigpipe.
 */
static sigset_t hold_sigpipe(void)
{
    sigset_t held = only_sigpipe(), before;
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

static void drop_sigpipe(const sigset_t *before)
{
    sigset_t held = only_sigpipe();
    sigtimedwait(&held, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

void pm_http_destroy(PmHttp *http)
{
    sigset_t signals = hold_sigpipe();
    curl_easy_cleanup(http->curl);
    drop_sigpipe(&signals);
    g_free(http->url);
    g_free(http);
}

const char *pm_http_url(const PmHttp *http)
{
    return http->url;
}

void pm_http_answer_deinit(PmHttpAnswer *answer)
{
    if (answer->body)
        g_string_free(g_steal_pointer(&answer->body), TRUE);
}

/* libcurl has one code for all that can be wrong with a certificate. Only its words differ. */
static char *certificate_fix(const PmHttp *http)
{
    if (strstr(http->reason, "subject name"))
        return g_strdup("use a name that is in the server's certificate, or add this one to it");
    if (strstr(http->reason, "expired") || strstr(http->reason, "not yet valid"))
        return g_strdup("renew the server's certificate, or set this machine's clock");
    return g_strdup_printf("give the authority that signed the server's certificate with %s",
                           http->ca_option);
}

static char *fix_for(const PmHttp *http, CURLcode status)
{
    switch (status) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return certificate_fix(http);
    case CURLE_SSL_CACERT_BADFILE:
        return g_strdup_printf("give a readable file of PEM certificates with %s", http->ca_option);
    case CURLE_SSL_CONNECT_ERROR:
        return g_strdup("if the server does not use TLS, start the URL with http://");
    case CURLE_WRITE_ERROR:
        return g_strdup_printf("ask for less, since an answer can have at most %s",
                               pm_size_text(MAX_ANSWER).text);
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return g_str_has_prefix(http->url, "http:")
                   ? g_strdup("if the server uses TLS, start the URL with https://")
                   : NULL;
    default:
        return NULL;
    }
}

static gboolean explain(const PmHttp *http, CURLcode status, GError **error)
{
    if (status == CURLE_ABORTED_BY_CALLBACK)
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "the request was cancelled");
    const char *cause = *http->reason ? http->reason : curl_easy_strerror(status);
    g_autofree char *fix = fix_for(http, status);
    return fix ? pm_fail(error, PM_ERROR_UNAVAILABLE, "%s\nFix: %s.", cause, fix)
               : pm_fail(error, PM_ERROR_UNAVAILABLE, "%s", cause);
}

gboolean pm_http_send(PmHttp *http, const PmHttpRequest *request, PmHttpAnswer *answer,
                      GError **error)
{
    CURL *curl = http->curl;
    g_autofree char *url = g_strconcat(http->url, request->path, NULL);
    struct curl_slist *headers = NULL;
    for (const char *const *line = request->headers; line && *line; line++)
        headers = curl_slist_append(headers, *line);
    *answer = (PmHttpAnswer){.body = g_string_new(NULL)};
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer->body);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body->str);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)request->body->len);
    }
    sigset_t signals = hold_sigpipe();
    CURLcode status = pm_is_cancelled() ? CURLE_ABORTED_BY_CALLBACK : curl_easy_perform(curl);
    drop_sigpipe(&signals);
    curl_slist_free_all(headers);
    if (status != CURLE_OK)
        return explain(http, status, error);
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    answer->retry_after = CLAMP(seconds, 0, MAX_RETRY_SECONDS) * PM_SECOND;
    return TRUE;
}
