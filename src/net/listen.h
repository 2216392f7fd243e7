#pragma once

#include <glib.h>

typedef struct {
    int fd;
    char *url; /* with the port that was really bound */
    gboolean is_loopback;
    guint port;
} PmListener;

/* `address` is HOST:PORT, [IPV6]:PORT, or a port alone for 127.0.0.1. Port 0 takes a free one. */
gboolean pm_listen(const char *address, PmListener *listener, GError **error);

/* `host` is a name or an address, without brackets. No name is looked up. */
gboolean pm_host_is_loopback(const char *host);
