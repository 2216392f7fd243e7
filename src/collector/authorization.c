/*
 * Where no token is needed, any web page could make its visitor's browser send requests. The checks
 * against that rest only on headers which browsers do not let a script set or remove.
 */
#include "collector/authorization.h"

#include <string.h>

static const struct {
    const char *activity, *option;
} rights[PM_RIGHT_COUNT] = {
    [PM_RIGHT_READ] = {"reading", "--read-token-file"},
    [PM_RIGHT_UPLOAD] = {"uploading", "--upload-token-file"},
};

static gboolean check_token(const PmCredentials *credentials, const char *authorization,
                            PmRight right, PmRefusal *refusal)
{
    static const char scheme[] = "Bearer ";
    if (g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return pm_refuse(refusal, PM_REFUSED_TOKEN, "%s needs a token", rights[right].activity);
    g_autofree char *token = g_strstrip(g_strdup(authorization + strlen(scheme)));
    if (pm_credentials_grant(credentials, token, right))
        return TRUE;
    PmRight other = right == PM_RIGHT_READ ? PM_RIGHT_UPLOAD : PM_RIGHT_READ;
    if (pm_credentials_grant(credentials, token, other))
        return pm_refuse(refusal, PM_REFUSED_FORBIDDEN, "that token is for %s, not for %s",
                         rights[other].activity, rights[right].activity);
    return pm_refuse(refusal, PM_REFUSED_TOKEN, "that token is not in the collector's %s",
                     rights[right].option);
}

/* A browser names the page's origin in every POST, and when a script asks another site. */
static gboolean check_origin(struct MHD_Connection *connection, PmRight right, PmRefusal *refusal)
{
    const char *origin = pm_request_header(connection, "Origin"), *rest = strstr(origin, "://");
    gboolean is_own = right == PM_RIGHT_READ && rest &&
                      g_ascii_strcasecmp(rest + 3, pm_request_header(connection, "Host")) == 0;
    gboolean is_embedded =
        g_str_has_suffix(pm_request_header(connection, "Sec-Fetch-Site"), "-site") &&
        !g_str_equal(pm_request_header(connection, "Sec-Fetch-Dest"), "document");
    return ((!*origin || is_own) && !is_embedded) ||
           pm_refuse(refusal, PM_REFUSED_FORBIDDEN, "%s from another site's web page is refused",
                     rights[right].activity);
}

static gboolean is_known_host(const PmAuthorization *auth, const char *name)
{
    for (char **known = auth->host_names; known && *known; known++)
        if (g_ascii_strcasecmp(name, *known) == 0)
            return TRUE;
    return g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0 ||
           g_str_has_suffix(name, ".localhost") || g_ascii_strcasecmp(name, g_get_host_name()) == 0;
}

/*
 * A site can point its own name at loopback (DNS rebinding). Its requests then bear that name and
 * the collector's port. A reverse proxy that passes on its own name has another port.
 */
static gboolean check_host(const PmAuthorization *auth, struct MHD_Connection *connection,
                           PmRefusal *refusal)
{
    enum { HTTP_PORT = 80 };
    const char *host = pm_request_header(connection, "Host"), *colon = strrchr(host, ':');
    g_autofree char *name = g_strndup(host, strcspn(host, ":"));
    guint64 port = colon ? g_ascii_strtoull(colon + 1, NULL, 10) : HTTP_PORT;
    /* A script may choose its User-Agent, but its browser then adds Connection. */
    gboolean is_pmprof = g_str_has_prefix(pm_request_header(connection, "User-Agent"), "pmprof/") &&
                         !*pm_request_header(connection, "Connection");
    return port != auth->port || *host == '[' || is_pmprof || is_known_host(auth, name) ||
           pm_refuse(refusal, PM_REFUSED_FORBIDDEN,
                     "the host name '%.255s' is not known to be this collector's; use localhost, "
                     "or give the collector that name with --allow-host",
                     name);
}

gboolean pm_authorization_check(const PmAuthorization *auth, const PmCredentials *credentials,
                                struct MHD_Connection *connection, PmRight right,
                                PmRefusal *refusal)
{
    if (right == PM_RIGHT_NONE)
        return TRUE;
    if (credentials->digests[right])
        return check_token(credentials, pm_request_header(connection, "Authorization"), right,
                           refusal);
    if (!auth->is_open)
        return pm_refuse(refusal, PM_REFUSED_FORBIDDEN,
                         "this collector allows no %s, since it was given no %s",
                         rights[right].activity, rights[right].option);
    return check_origin(connection, right, refusal) &&
           (!auth->is_loopback || check_host(auth, connection, refusal));
}
