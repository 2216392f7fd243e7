#include "post.h"

#include "base/file.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/time.h>

typedef struct {
    int socket;
    gnutls_session_t tls; /* NULL for plain HTTP */
} Link;

static gboolean connect_to(int socket, GUri *url)
{
    struct sockaddr_in address = {AF_INET, htons((guint16)g_uri_get_port(url))};
    if (inet_pton(AF_INET, g_uri_get_host(url), &address.sin_addr) != 1)
        g_error("%s is no IPv4 address", g_uri_get_host(url));
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){60}, sizeof(struct timeval));
    return connect(socket, (struct sockaddr *)&address, sizeof address) == 0;
}

static void *create_credentials(void *data G_GNUC_UNUSED)
{
    gnutls_certificate_credentials_t credentials;
    gnutls_certificate_allocate_credentials(&credentials);
    return credentials;
}

/* The group is the one that libcurl offers first. */
static gboolean shake_hands(Link *link)
{
    static GOnce credentials = G_ONCE_INIT;
    gnutls_init(&link->tls, GNUTLS_CLIENT | GNUTLS_NO_SIGNAL);
    gnutls_priority_set_direct(link->tls, "NORMAL:-GROUP-ALL:+GROUP-X25519", NULL);
    gnutls_credentials_set(link->tls, GNUTLS_CRD_CERTIFICATE,
                           g_once(&credentials, create_credentials, NULL));
    gnutls_transport_set_int(link->tls, link->socket);
    return gnutls_handshake(link->tls) == 0;
}

static void send_all(const Link *link, const GString *request)
{
    gssize sent = 1;
    for (gsize done = 0; sent > 0 && done < request->len; done += (gsize)sent)
        sent = link->tls
                   ? gnutls_record_send(link->tls, request->str + done, request->len - done)
                   : send(link->socket, request->str + done, request->len - done, MSG_NOSIGNAL);
}

static GString *receive_all(const Link *link)
{
    GString *answer = g_string_new(NULL);
    char part[1024];
    for (gssize size; (size = link->tls ? gnutls_record_recv(link->tls, part, sizeof part)
                                        : recv(link->socket, part, sizeof part, 0)) > 0;)
        g_string_append_len(answer, part, size);
    return answer;
}

gboolean post_batch(const char *url, const GString *body)
{
    g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    pm_autofd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    Link link = {fd};
    g_autoptr(GString) request = g_string_new(NULL), answer = NULL;
    g_string_printf(request,
                    "POST /v1/batches HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                    "Content-Type: application/json\r\nContent-Encoding: gzip\r\n"
                    "Content-Length: %zu\r\n\r\n",
                    body->len);
    g_string_append_len(request, body->str, (gssize)body->len);
    if (connect_to(fd, parsed) && (g_str_has_prefix(url, "http:") || shake_hands(&link))) {
        send_all(&link, request);
        answer = receive_all(&link);
    }
    g_clear_pointer(&link.tls, gnutls_deinit);
    if (!answer || !g_str_has_prefix(answer->str, "HTTP/1.1 "))
        return FALSE;
    long status = strtol(answer->str + strlen("HTTP/1.1 "), NULL, 10);
    if (status != 200 && status != 429 && status != 503)
        g_error("%s", answer->str);
    return status == 200;
}
