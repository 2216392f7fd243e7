/* One GET needs no HTTP library, whose TLS every daemon would have to load. */
#include "daemon/exporter.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_REQUEST = 8192, MAX_CONNECTIONS = 16 };
#define REQUEST_TIME (5 * PM_SECOND)
#define RESTART_GAP PM_SECOND
#define ACCEPT_GAP (10 * PM_MILLISECOND)

/* The store is read at most this often, however many scrapers ask. */
#define STORE_GAP PM_SECOND

typedef struct {
    const PmExporter *exporter;
    gint connections;
    GMutex lock; /* for the rest */
    GString *of_store;
    gint64 stale_at;
} Server;

static void write_metrics(Server *server, GString *out)
{
    const PmExporter *exporter = server->exporter;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    if (pm_now() >= server->stale_at) {
        pm_metrics_write_store(g_string_truncate(server->of_store, 0), exporter->settings);
        server->stale_at = pm_now() + STORE_GAP;
    }
    PmTotals totals = *exporter->totals;
    pm_metrics_write_totals(out, exporter->settings, &totals);
    g_string_append(out, server->of_store->str);
}

/* Fills a zeroed `request` up to the end of its headers. Returns FALSE if that does not come. */
static gboolean read_request(int connection, char request[MAX_REQUEST + 1])
{
    gint64 deadline = pm_now() + REQUEST_TIME;
    for (gsize size = 0; !strstr(request, "\r\n\r\n");) {
        struct timespec left = pm_time_left(deadline);
        gssize more = ppoll(&(struct pollfd){connection, POLLIN}, 1, &left, NULL) > 0
                          ? read(connection, request + size, MAX_REQUEST - size)
                          : 0;
        if (more <= 0)
            return FALSE;
        size += (gsize)more;
    }
    return TRUE;
}

static void answer(Server *server, int connection, const char *request)
{
    gboolean is_found =
        g_str_has_prefix(request, "GET /metrics ") || g_str_has_prefix(request, "GET /metrics?");
    g_autoptr(GString) body = g_string_new(is_found ? "" : "There is only GET /metrics.\n");
    if (is_found)
        write_metrics(server, body);
    g_autofree char *text =
        g_strdup_printf("HTTP/1.1 %s\r\nContent-Type: " PM_PROMETHEUS_TYPE
                        "\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s",
                        is_found ? "200 OK" : "404 Not Found", body->len, body->str);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){REQUEST_TIME / PM_SECOND},
               sizeof(struct timeval));
    pm_write_all(connection, text, strlen(text));
}

static void serve_connection(void *item, void *data)
{
    Server *server = data;
    pm_autofd int connection = GPOINTER_TO_INT(item) - 1;
    char request[MAX_REQUEST + 1] = "";
    if (read_request(connection, request))
        answer(server, connection, request);
    g_atomic_int_add(&server->connections, -1);
}

static void serve(void *exporter, PmJobReport *report G_GNUC_UNUSED)
{
    Server server = {exporter, .of_store = g_string_new(NULL)};
    g_mutex_init(&server.lock);
    GThreadPool *threads = g_thread_pool_new(serve_connection, &server, -1, FALSE, NULL);
    int listener = server.exporter->listener.fd;
    for (;;) {
        poll(&(struct pollfd){listener, POLLIN}, 1, -1);
        int connection = g_atomic_int_get(&server.connections) < MAX_CONNECTIONS
                             ? accept4(listener, NULL, NULL, SOCK_CLOEXEC)
                             : -1;
        if (connection < 0) {
            pm_sleep(ACCEPT_GAP);
            continue;
        }
        g_atomic_int_inc(&server.connections);
        g_thread_pool_push(threads, GINT_TO_POINTER(connection + 1), NULL); /* never NULL */
    }
}

gboolean pm_exporter_init(PmExporter *exporter, GError **error)
{
    void *totals =
        mmap(NULL, sizeof(PmTotals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *exporter = (PmExporter){.totals = totals == MAP_FAILED ? NULL : totals, .listener.fd = -1};
    return exporter->totals || pm_fail_errno(error, "cannot share memory");
}

static void end_job(PmExporter *exporter)
{
    if (exporter->job.pid == 0)
        return;
    kill(exporter->job.pid, SIGKILL);
    waitpid(exporter->job.pid, NULL, 0);
    pm_job_finish(&exporter->job);
}

static void stop_listening(PmExporter *exporter)
{
    /* Jobs that are under way have the socket too, so closing it is not enough. */
    if (exporter->address)
        shutdown(exporter->listener.fd, SHUT_RDWR);
    pm_close(&exporter->listener.fd);
    g_clear_pointer(&exporter->listener.url, g_free);
    g_clear_pointer(&exporter->address, g_free);
}

void pm_exporter_deinit(PmExporter *exporter)
{
    end_job(exporter);
    stop_listening(exporter);
    if (exporter->totals)
        munmap(exporter->totals, sizeof(PmTotals));
}

gboolean pm_exporter_configure(PmExporter *exporter, const PmDaemonSettings *settings,
                               GError **error)
{
    gboolean has_moved = g_strcmp0(settings->listen, exporter->address) != 0;
    PmListener listener = {.fd = -1};
    if (has_moved && settings->listen && !pm_listen(settings->listen, &listener, error))
        return FALSE;
    end_job(exporter);
    exporter->settings = settings;
    exporter->next_start = 0;
    if (!has_moved)
        return TRUE;
    stop_listening(exporter);
    exporter->listener = listener;
    exporter->address = g_strdup(settings->listen);
    if (exporter->address)
        pm_log("metrics are at %s/metrics", listener.url);
    return TRUE;
}

void pm_exporter_configure_with_retries(PmExporter *exporter, const PmDaemonSettings *settings)
{
    g_autoptr(GError) error = NULL;
    if (pm_exporter_configure(exporter, settings, &error))
        return;
    pm_log_once("there are no metrics for now: %s", error->message);
    end_job(exporter);
    stop_listening(exporter);
    exporter->settings = settings;
    exporter->next_start = pm_now() + RESTART_GAP;
}

static gboolean is_unbound(const PmExporter *exporter)
{
    return exporter->settings->listen && !exporter->address;
}

gint64 pm_exporter_poll(PmExporter *exporter)
{
    if (is_unbound(exporter) && pm_now() >= exporter->next_start)
        pm_exporter_configure_with_retries(exporter, exporter->settings);
    if (is_unbound(exporter))
        return exporter->next_start;
    if (!exporter->address || exporter->job.pid != 0)
        return PM_NEVER;
    if (pm_now() < exporter->next_start)
        return exporter->next_start;
    exporter->next_start = pm_now() + RESTART_GAP;
    return pm_job_start(&exporter->job, serve, exporter) ? PM_NEVER : exporter->next_start;
}
