#include "collector/connections.h"

#include "base/clock.h"

#include <poll.h>
#include <sys/socket.h>

#define SURPLUS_TIME (5 * PM_SECOND)

struct PmPeers {
    guint limit;
    gint64 request_time;
    GThread *watcher;
    GMutex lock; /* for the rest, and for the peers' deadlines */
    GCond is_ending;
    GHashTable *all;
    guint regular_count;
    gboolean is_stopping;
};

struct PmPeer {
    PmPeers *peers;
    int socket;
    gboolean is_surplus;
    gint64 deadline;
};

static void *watch(void *data)
{
    PmPeers *peers = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&peers->lock);
    while (!peers->is_stopping) {
        gint64 now = pm_now();
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, peers->all);
        for (PmPeer *peer; g_hash_table_iter_next(&iterator, (void **)&peer, NULL);)
            if (now > peer->deadline)
                shutdown(peer->socket, SHUT_RD);
        g_cond_wait_until(&peers->is_ending, &peers->lock, g_get_monotonic_time() + G_USEC_PER_SEC);
    }
    return NULL;
}

PmPeers *pm_peers_create(guint limit, gint64 request_time)
{
    PmPeers *peers = g_new(PmPeers, 1);
    *peers = (PmPeers){limit, request_time, .all = g_hash_table_new_full(NULL, NULL, g_free, NULL)};
    g_mutex_init(&peers->lock);
    g_cond_init(&peers->is_ending);
    peers->watcher = g_thread_new("deadlines", watch, peers);
    return peers;
}

void pm_peers_destroy(PmPeers *peers)
{
    g_mutex_lock(&peers->lock);
    peers->is_stopping = TRUE;
    g_cond_signal(&peers->is_ending);
    g_mutex_unlock(&peers->lock);
    g_thread_join(peers->watcher);
    g_hash_table_unref(peers->all);
    g_cond_clear(&peers->is_ending);
    g_mutex_clear(&peers->lock);
    g_free(peers);
}

guint pm_peers_count(PmPeers *peers)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&peers->lock);
    return g_hash_table_size(peers->all);
}

static gint64 next_deadline(const PmPeer *peer)
{
    return pm_now() + (peer->is_surplus ? SURPLUS_TIME : peer->peers->request_time);
}

PmPeer *pm_peer_add(PmPeers *peers, int socket)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&peers->lock);
    PmPeer *peer = g_new(PmPeer, 1);
    *peer = (PmPeer){peers, socket, peers->regular_count >= peers->limit};
    peer->deadline = next_deadline(peer);
    peers->regular_count += !peer->is_surplus;
    g_hash_table_add(peers->all, peer);
    return peer;
}

void pm_peer_remove(PmPeer *peer)
{
    PmPeers *peers = peer->peers;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&peers->lock);
    peers->regular_count -= !peer->is_surplus;
    g_hash_table_remove(peers->all, peer);
}

gboolean pm_peer_is_surplus(const PmPeer *peer)
{
    return peer->is_surplus;
}

void pm_peer_set_waiting(PmPeer *peer, gboolean is_waiting)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&peer->peers->lock);
    peer->deadline = is_waiting ? next_deadline(peer) : PM_NEVER;
}

gboolean pm_peer_is_overdue(PmPeer *peer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&peer->peers->lock);
    return pm_now() > peer->deadline;
}

void pm_peer_expire(PmPeer *peer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&peer->peers->lock);
    peer->deadline = 0;
    shutdown(peer->socket, SHUT_RD);
}

gboolean pm_peer_has_gone(const PmPeer *peer)
{
    return poll(&(struct pollfd){peer->socket, POLLRDHUP}, 1, 0) > 0;
}
