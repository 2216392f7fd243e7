#include "net/listen.h"

#include "base/error.h"
#include "base/file.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

static AddressList *resolve(const char *address, GError **error)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    g_autofree char *host = colon && colon > address ? g_strndup(address, (gsize)(colon - address))
                                                     : g_strdup("127.0.0.1");
    g_strstrip(g_strdelimit(host, "[]", ' '));
    if (strchr(address, '/') || !g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, NULL, NULL)) {
        pm_fail(error, PM_ERROR_USAGE, "--listen: '%s' is not an address such as 127.0.0.1:4680",
                address);
        return NULL;
    }
    AddressList *found = NULL;
    int status = getaddrinfo(host, port, &(AddressList){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        pm_fail(error, PM_ERROR_FAILED, "cannot listen on %s: %s", address, gai_strerror(status));
    return found;
}

gboolean pm_host_is_loopback(const char *host)
{
    if (!g_hostname_is_ip_address(host))
        return g_ascii_strcasecmp(host, "localhost") == 0;
    return g_str_has_prefix(host, "127.") || g_str_equal(host, "::1") ||
           g_str_has_prefix(host, "::ffff:127.");
}

static void describe(PmListener *listener)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener->fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    listener->url =
        g_strdup_printf(strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
    listener->is_loopback = pm_host_is_loopback(host);
    listener->port = (guint)g_ascii_strtoull(port, NULL, 10);
}

gboolean pm_listen(const char *address, PmListener *listener, GError **error)
{
    g_autoptr(AddressList) found = resolve(address, error);
    if (!found)
        return FALSE;
    pm_autofd int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* [::] stands for every address, of whichever protocols the kernel has. */
    if (fd < 0 && errno == EAFNOSUPPORT && g_str_has_prefix(address, "[::]:")) {
        g_autofree char *any = g_strconcat("0.0.0.0", strrchr(address, ':'), NULL);
        g_autoptr(AddressList) replaced = found;
        if (!(found = resolve(any, error)))
            return FALSE;
        fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    }
    if (found->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0)
        return pm_fail_errno(error, "cannot listen on %s (see --listen)", address);
    listener->fd = g_steal_fd(&fd);
    describe(listener);
    return TRUE;
}
