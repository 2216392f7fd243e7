#include "collector/server.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "collector/monitor.h"
#include "net/prometheus.h"

#include <gnutls/abstract.h>
#include <malloc.h>

/* Past the limit, so many connections are taken only to be told of it. More are closed at once. */
enum { MAX_SURPLUS = 200 };
enum { OTHER_DESCRIPTORS = 100 };
#define TLS_VERSIONS "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

typedef struct MHD_Connection Connection;

struct PmServer {
    PmService service;
    struct MHD_Daemon *daemon;
    PmPeers *peers;
    GMutex lock; /* for: */
    PmCredentials *credentials;
};

/* What a connection holds. */
typedef struct {
    PmPeer *peer;
    PmCredentials *credentials; /* for its TLS session */
} Link;

static PmCredentials *current_credentials(PmServer *server)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    return pm_credentials_ref(server->credentials);
}

void pm_server_set_credentials(PmServer *server, PmCredentials *credentials)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    pm_credentials_unref(server->credentials);
    server->credentials = pm_credentials_ref(credentials);
}

static void on_connection(void *data, Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    PmServer *server = data;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_autofree Link *link = g_steal_pointer(state);
        pm_peer_remove(link->peer);
        pm_credentials_unref(link->credentials);
        return;
    }
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    Link *link = *state = g_new(Link, 1);
    *link = (Link){pm_peer_add(server->peers, fd), current_credentials(server)};
    if (link->credentials->tls)
        gnutls_credentials_set(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session,
            GNUTLS_CRD_CERTIFICATE, link->credentials->tls);
}

static void *on_first_line(void *data, const char *target G_GNUC_UNUSED, Connection *connection)
{
    PmServer *server = data;
    const Link *link =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    return pm_exchange_create(&server->service, connection, link->peer,
                              current_credentials(server));
}

static enum MHD_Result on_progress(void *server G_GNUC_UNUSED, Connection *connection G_GNUC_UNUSED,
                                   const char *path, const char *method,
                                   const char *version G_GNUC_UNUSED, const char *data,
                                   size_t *size, void **state)
{
    gsize taken = *size;
    *size = 0;
    return pm_exchange_advance(*state, method, path, data, taken);
}

static void on_end(void *server G_GNUC_UNUSED, Connection *connection G_GNUC_UNUSED, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    if (*state)
        pm_exchange_finish(g_steal_pointer(state),
                           reason == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED);
}

static void expose(void *data, GString *out)
{
    PmServer *server = data;
    pm_prometheus_single(out, "pmprof_collector_connections", PM_METRIC_GAUGE, "Open connections.",
                         pm_peers_count(server->peers));
    pm_prometheus_single(out, "pmprof_collector_queries", PM_METRIC_GAUGE,
                         "Queries that wait, run, or send their answer.",
                         (double)pm_quota_used(&server->service.queries));
    pm_prometheus_single(out, "pmprof_collector_body_bytes", PM_METRIC_GAUGE,
                         "Request bodies in hand.",
                         (double)pm_quota_used(&server->service.bodies.bytes));
    pm_change_watch_expose(server->service.api.changes, out);
    g_autoptr(PmCredentials) credentials = current_credentials(server);
    if (credentials->tls)
        pm_prometheus_single(out, "pmprof_collector_certificate_expiry_timestamp_seconds",
                             PM_METRIC_GAUGE, "When the TLS certificate expires.",
                             (double)credentials->expiry_us / G_USEC_PER_SEC);
}

static void prepare_process(guint connections)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max < (rlim_t)connections + MAX_SURPLUS + OTHER_DESCRIPTORS)
        pm_log("warning: %lu open files are too few for %u connections; raise ulimit -Hn, or "
               "lower --max-connections",
               files.rlim_max, connections);
    /* Each arena keeps the most that it ever held, and a freed body should go back at once. */
    enum { ARENAS = 4, LEAST_MAPPED = 256 << 10 };
    mallopt(M_ARENA_MAX, ARENAS);
    mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED);
}

/* libmicrohttpd wants a source of certificates, but on_connection gives each session its own. */
static int no_certificate(gnutls_session_t session G_GNUC_UNUSED,
                          const gnutls_datum_t *authorities G_GNUC_UNUSED,
                          int authority_count G_GNUC_UNUSED,
                          const gnutls_pk_algorithm_t *algorithms G_GNUC_UNUSED,
                          int algorithm_count G_GNUC_UNUSED, gnutls_pcert_st **chain G_GNUC_UNUSED,
                          guint *length G_GNUC_UNUSED, gnutls_privkey_t *key G_GNUC_UNUSED)
{
    return -1;
}

static struct MHD_Daemon *start_daemon(PmServer *server, int listener)
{
    const PmLimits *limits = &server->service.limits;
    const struct MHD_OptionItem none[] = {{MHD_OPTION_END}};
    const struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_CERT_CALLBACK, 0, no_certificate},
                                         {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_VERSIONS},
                                         {MHD_OPTION_END}};
    gboolean has_tls = server->credentials->tls != NULL;
    guint flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
                  (has_tls ? MHD_USE_TLS : 0);
    // clang-format off
    return MHD_start_daemon(flags, 0, NULL, NULL, on_progress, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_first_line, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, server,
        MHD_OPTION_CONNECTION_LIMIT, limits->connections + MAX_SURPLUS,
        MHD_OPTION_CONNECTION_TIMEOUT, (guint)(limits->idle_time / PM_SECOND),
        MHD_OPTION_ARRAY, has_tls ? tls : none,
        MHD_OPTION_END);
    // clang-format on
}

PmServer *pm_server_start(int listener, const PmService *service, PmCredentials *credentials,
                          GError **error)
{
    const PmLimits *limits = &service->limits;
    prepare_process(limits->connections);
    PmServer *server = g_new(PmServer, 1);
    *server = (PmServer){*service, .credentials = pm_credentials_ref(credentials)};
    g_mutex_init(&server->lock);
    pm_service_init_quotas(&server->service);
    server->service.api.monitor = pm_monitor_create(expose, server);
    server->peers =
        pm_peers_create(limits->connections, limits->idle_time * PM_IDLE_TIMES_IN_REQUEST);
    server->daemon = start_daemon(server, listener);
    if (server->daemon)
        return server;
    pm_fail_errno(error, "cannot start the HTTP server");
    pm_server_stop(server);
    return NULL;
}

void pm_server_stop(PmServer *server)
{
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    pm_peers_destroy(server->peers);
    pm_monitor_destroy(server->service.api.monitor);
    pm_service_deinit_quotas(&server->service);
    pm_credentials_unref(server->credentials);
    g_mutex_clear(&server->lock);
    g_free(server);
}
