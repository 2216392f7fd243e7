/*
 * The open connections. libmicrohttpd ends one that is silent, but not one that sends a byte now
 * and then. So each has a deadline for its request, at which a thread here ends its input.
 */
#pragma once

#include <glib.h>

typedef struct PmPeers PmPeers;
typedef struct PmPeer PmPeer;

PmPeers *pm_peers_create(guint limit, gint64 request_time);
void pm_peers_destroy(PmPeers *peers);
guint pm_peers_count(PmPeers *peers);

/* The socket must stay open until the peer is removed. Its first request's time starts now. */
PmPeer *pm_peer_add(PmPeers *peers, int socket);
void pm_peer_remove(PmPeer *peer);

/* It came when the limit was reached, and has only a moment in which to ask and be refused. */
gboolean pm_peer_is_surplus(const PmPeer *peer);

/* Starts the time for the next request, or stops it since a request is whole. */
void pm_peer_set_waiting(PmPeer *peer, gboolean is_waiting);
gboolean pm_peer_is_overdue(PmPeer *peer);

/* Makes the request that is arriving overdue now. Any thread may call it, and the next. */
void pm_peer_expire(PmPeer *peer);

/* Whether the client has closed its end. TCP does not tell if it would still read an answer. */
gboolean pm_peer_has_gone(const PmPeer *peer);
