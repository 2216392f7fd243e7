#include "collector/monitor.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "net/prometheus.h"

#include <string.h>

typedef struct {
    guint64 outcomes[PM_REFUSED_COUNT];
    PmHistogram durations;
} Traffic;

struct PmMonitor {
    void (*expose)(void *data, GString *out);
    void *data;
    GMutex lock;    /* for the next three */
    GTree *traffic; /* by the route's path, so that no client can add a series */
    guint64 added, repeated;
    GMutex check_lock; /* for the rest */
    gint64 checked_at;
    gboolean is_healthy;
};

static int compare_paths(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

PmMonitor *pm_monitor_create(void (*expose)(void *data, GString *out), void *data)
{
    PmMonitor *monitor = g_new(PmMonitor, 1);
    *monitor =
        (PmMonitor){expose, data, .traffic = g_tree_new_full(compare_paths, NULL, NULL, g_free)};
    g_mutex_init(&monitor->lock);
    g_mutex_init(&monitor->check_lock);
    return monitor;
}

void pm_monitor_destroy(PmMonitor *monitor)
{
    g_mutex_clear(&monitor->check_lock);
    g_mutex_clear(&monitor->lock);
    g_tree_unref(monitor->traffic);
    g_free(monitor);
}

void pm_monitor_count_request(PmMonitor *monitor, const PmRoute *route, PmRefusalCause cause,
                              gint64 duration)
{
    const char *path = route ? route->path : "other";
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&monitor->lock);
    Traffic *traffic = g_tree_lookup(monitor->traffic, path);
    if (!traffic) {
        traffic = g_new0(Traffic, 1);
        g_tree_insert(monitor->traffic, (void *)path, traffic);
    }
    traffic->outcomes[cause]++;
    pm_histogram_add(&traffic->durations, (double)duration / PM_SECOND);
}

void pm_monitor_count_batch(PmMonitor *monitor, const PmBatchReceipt *receipt)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&monitor->lock);
    monitor->added += receipt->added;
    monitor->repeated += receipt->repeated;
}

static void expose_traffic(GTree *routes, GString *out)
{
    const char *name = "pmprof_collector_requests_total";
    pm_prometheus_family(out, name, PM_METRIC_COUNTER, "Requests, by route and by how they ended.");
    for (GTreeNode *node = g_tree_node_first(routes); node; node = g_tree_node_next(node)) {
        const Traffic *traffic = g_tree_node_value(node);
        for (int cause = 0; cause < PM_REFUSED_COUNT; cause++) {
            g_autofree char *code = g_strdup_printf("%u", pm_refusal_status(cause));
            if (traffic->outcomes[cause] > 0)
                pm_prometheus_sample(out, name,
                                     PM_METRIC_LABELS("route", g_tree_node_key(node), "code", code,
                                                      "outcome", pm_refusal_name(cause)),
                                     (double)traffic->outcomes[cause]);
        }
    }
    name = "pmprof_collector_request_duration_seconds";
    pm_prometheus_family(out, name, PM_METRIC_HISTOGRAM,
                         "From a request's first line to its answer.");
    for (GTreeNode *node = g_tree_node_first(routes); node; node = g_tree_node_next(node))
        pm_prometheus_histogram(out, name, PM_METRIC_LABELS("route", g_tree_node_key(node)),
                                &((const Traffic *)g_tree_node_value(node))->durations);
}

static gboolean get_metrics(const PmApi *api, const PmRequest *request G_GNUC_UNUSED,
                            PmAnswer *answer, GError **error G_GNUC_UNUSED)
{
    PmMonitor *monitor = api->monitor;
    GString *out = g_string_new(NULL);
    *answer = (PmAnswer){PM_PROMETHEUS_TYPE, out};
    monitor->expose(monitor->data, out);
    pm_prometheus_single(out, "pmprof_collector_queued_bytes", PM_METRIC_GAUGE,
                         "Unpacked batches that wait to be stored.",
                         (double)pm_intake_queued_bytes(api->intake));
    pm_prometheus_single(out, "pmprof_collector_retention_failing", PM_METRIC_GAUGE,
                         "1 if the last attempt to drop old captures failed.",
                         pm_intake_has_failed_to_prune(api->intake));
    pm_prometheus_single(out, "process_cpu_seconds_total", PM_METRIC_COUNTER, "CPU time used.",
                         (double)pm_cpu_time(RUSAGE_SELF) / PM_SECOND);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&monitor->lock);
    pm_prometheus_single(out, "pmprof_collector_captures_added_total", PM_METRIC_COUNTER,
                         "Captures that were stored.", (double)monitor->added);
    pm_prometheus_single(out, "pmprof_collector_captures_repeated_total", PM_METRIC_COUNTER,
                         "Captures that arrived again, and were not stored again.",
                         (double)monitor->repeated);
    expose_traffic(monitor->traffic, out);
    return TRUE;
}

/* Anyone may ask, so those who ask together share one check, and only the log has the details. */
static gboolean get_health(const PmApi *api, const PmRequest *request G_GNUC_UNUSED,
                           PmAnswer *answer, GError **error)
{
    PmMonitor *monitor = api->monitor;
    gint64 asked_at = pm_now();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&monitor->check_lock);
    if (monitor->checked_at <= asked_at) {
        g_autoptr(GError) cause = NULL;
        monitor->is_healthy = api->backend->check(api->backend, &cause);
        monitor->checked_at = pm_now();
        if (cause)
            pm_log_once("%s", cause->message);
    }
    if (!monitor->is_healthy)
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "the store is unavailable; the collector's log says why");
    return pm_answer_json(answer, json_pack("{si ss}", "version", 1, "status", "ok"));
}

const PmRoute pm_monitor_routes[] = {
    {"GET", "/healthz", PM_RIGHT_NONE, get_health, .is_vital = TRUE},
    {"GET", "/metrics", PM_RIGHT_READ, get_metrics, .is_vital = TRUE},
    {0},
};
