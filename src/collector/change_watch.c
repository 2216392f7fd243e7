#include "collector/change_watch.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "collector/backend_source.h"
#include "net/prometheus.h"
#include "render/changes_report.h"

#define HISTORY_US (14 * G_TIME_SPAN_DAY)

/* Between rounds. A short history changes soon. */
#define LEAST_GAP_US (2 * G_TIME_SPAN_SECOND)
#define MOST_GAP_US (10 * G_TIME_SPAN_MINUTE)
enum { GAPS_A_HISTORY = 50 };

/* Past this, a service is read anew in each round. */
enum { MOST_KEPT_BYTES = 64 << 20 };

struct PmChangeWatch {
    PmBackend *backend;
    PmNamer *namer;
    double share;
    GThread *thread;
    GHashTable *searches; /* by service; the thread's own */
    gint64 working_since_us;
    gint is_stopping; /* atomic */
    GMutex lock;      /* for the rest */
    GCond is_ending;
    json_t *by_service; /* each one's array of changes */
    gint64 searched_us; /* when the last whole round ended */
};

static gboolean is_stopping(void *watch)
{
    return g_atomic_int_get(&((PmChangeWatch *)watch)->is_stopping);
}

/* The time that ClickHouse works counts too, so it goes by the clock. */
static void rest(void *data, gint64 least_us)
{
    PmChangeWatch *watch = data;
    gint64 now_us = g_get_monotonic_time();
    double owed_us = (double)(now_us - watch->working_since_us) * (1 / watch->share - 1);
    gint64 until_us = now_us + MAX((gint64)owed_us, least_us);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);
    while (!is_stopping(watch) && g_cond_wait_until(&watch->is_ending, &watch->lock, until_us))
        continue;
    watch->working_since_us = g_get_monotonic_time();
}

static void pace(void *watch)
{
    rest(watch, 0);
}

/* It moves on by whole hours, so that the first step is not read anew in each round. */
static PmSelector *select_history(void)
{
    PmSelector *selector = pm_selector_parse(NULL, NULL);
    selector->range.since_us =
        (g_get_real_time() - HISTORY_US) / G_TIME_SPAN_HOUR * G_TIME_SPAN_HOUR;
    return selector;
}

static gboolean search_service(PmChangeWatch *watch, const char *service, PmChangeSearch *search,
                               GError **error)
{
    g_autoptr(PmSelector) selector = select_history();
    json_object_set_new(selector->labels, "service", json_string(service));
    g_autoptr(PmCpuTimeline) timeline = watch->backend->timeline(
        watch->backend, selector, PM_GROUP_EXPERIMENT, PM_MOST_STEPS, error);
    PmBackendSource data = {watch->backend, watch->namer, selector, pace, watch};
    PmRangeSource source = pm_backend_source(&data);
    g_autoptr(GPtrArray) changes =
        timeline ? pm_change_search_run(search, &source, timeline, error) : NULL;
    if (!changes)
        return FALSE;
    json_t *list = pm_changes_to_json(&(PmChangesReport){changes, selector, timeline, ""});
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(json_array_get(list, i), "service", json_string(service));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);
    json_object_set_new(watch->by_service, service, list);
    return TRUE;
}

static GHashTable *create_searches(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)pm_change_search_destroy);
}

static void end_round(PmChangeWatch *watch, GHashTable *services, gboolean is_whole)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);
    const char *service;
    json_t *list;
    void *next;
    json_object_foreach_safe(watch->by_service, next, service,
                             list) if (!g_hash_table_contains(services, service))
        json_object_del(watch->by_service, service);
    watch->searched_us = is_whole ? g_get_real_time() : watch->searched_us;
}

/* The largest services come first. */
static void search_all(PmChangeWatch *watch, const PmCpuTimeline *services)
{
    g_autoptr(GHashTable) before = watch->searches;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    watch->searches = create_searches();
    gboolean is_whole = TRUE;
    for (gsize i = 0, kept = 0; i < services->series->len && !is_stopping(watch); i++) {
        char *service = ((const PmCpuSeries *)services->series->pdata[i])->name;
        void *name = NULL, *search = NULL;
        g_hash_table_steal_extended(before, service, &name, &search);
        g_hash_table_insert(watch->searches, name ?: g_strdup(service),
                            search = search ?: pm_change_search_create());
        g_hash_table_add(names, service);
        g_autoptr(GError) error = NULL;
        if (!search_service(watch, service, search, &error) && !is_stopping(watch))
            pm_log_once("cannot look for changes in %s: %s", service, error->message);
        is_whole &= !error;
        if (kept + pm_change_search_bytes(search) > MOST_KEPT_BYTES)
            g_hash_table_remove(watch->searches, service);
        else
            kept += pm_change_search_bytes(search);
        pace(watch);
    }
    end_round(watch, names, is_whole);
}

static void *run(void *data)
{
    PmChangeWatch *watch = data;
    pm_cancel_arm(is_stopping, watch);
    for (gint64 gap_us = LEAST_GAP_US; rest(watch, gap_us), !is_stopping(watch);) {
        g_autoptr(PmSelector) selector = select_history();
        /* Uploads and /healthz tell of a store that cannot be reached. */
        g_autoptr(PmCpuTimeline) services =
            watch->backend->timeline(watch->backend, selector, "service", PM_MOST_STEPS, NULL);
        if (!services)
            continue;
        search_all(watch, services);
        gap_us = CLAMP((services->last_us - services->first_us) / GAPS_A_HISTORY, LEAST_GAP_US,
                       MOST_GAP_US);
    }
    return NULL;
}

PmChangeWatch *pm_change_watch_start(PmBackend *backend, PmNamer *namer, double share)
{
    PmChangeWatch *watch = g_new(PmChangeWatch, 1);
    *watch = (PmChangeWatch){backend,
                             namer,
                             share,
                             .searches = create_searches(),
                             g_get_monotonic_time(),
                             .by_service = json_object()};
    g_mutex_init(&watch->lock);
    g_cond_init(&watch->is_ending);
    watch->thread = share > 0 ? g_thread_new("changes", run, watch) : NULL;
    return watch;
}

void pm_change_watch_stop(PmChangeWatch *watch)
{
    g_mutex_lock(&watch->lock);
    g_atomic_int_set(&watch->is_stopping, TRUE);
    g_cond_signal(&watch->is_ending);
    g_mutex_unlock(&watch->lock);
    g_clear_pointer(&watch->thread, g_thread_join);
    json_decref(watch->by_service);
    g_hash_table_unref(watch->searches);
    g_cond_clear(&watch->is_ending);
    g_mutex_clear(&watch->lock);
    g_free(watch);
}

static int compare_times(const void *a, const void *b)
{
    return PM_COMPARE(pm_json_integer(*(json_t *const *)b, "time_us"),
                      pm_json_integer(*(json_t *const *)a, "time_us"));
}

json_t *pm_change_watch_list(PmChangeWatch *watch)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);
    const char *service;
    json_t *list;
    json_object_foreach (watch->by_service, service, list)
        for (size_t i = 0; i < json_array_size(list); i++)
            g_ptr_array_add(all, json_array_get(list, i));
    g_ptr_array_sort(all, compare_times);
    json_t *changes = json_array();
    for (guint i = 0; i < all->len; i++)
        json_array_append_new(changes, json_deep_copy(all->pdata[i]));
    return json_pack(
        "{si sb so? so}", "version", 1, "searching", watch->thread != NULL, "searched_us",
        watch->searched_us != 0 ? json_integer(watch->searched_us) : NULL, "changes", changes);
}

/* Of a function's changes, only the latest is a series. */
static void expose_changes(GString *out, const json_t *changes, const char *name, const char *key,
                           double scale)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const char *service = pm_json_text(change, "service"),
                   *function = pm_json_text(change, "name");
        if (g_hash_table_add(seen, g_strconcat(service, "\n", function, NULL)))
            pm_prometheus_sample(out, name,
                                 PM_METRIC_LABELS("service", service, "function", function),
                                 scale * json_number_value(json_object_get(change, key)));
    }
}

void pm_change_watch_expose(PmChangeWatch *watch, GString *out)
{
    g_autoptr(json_t) list = pm_change_watch_list(watch);
    const json_t *changes = json_object_get(list, "changes");
    const char *name = "pmprof_collector_change_ratio";
    pm_prometheus_family(
        out, name, PM_METRIC_GAUGE,
        "A function's lasting change, as a fraction of its service's CPU time before.");
    expose_changes(out, changes, name, "share", 1);
    name = "pmprof_collector_change_timestamp_seconds";
    pm_prometheus_family(out, name, PM_METRIC_GAUGE, "When that change happened.");
    expose_changes(out, changes, name, "time_us", 1.0 / G_USEC_PER_SEC);
    pm_prometheus_single(out, "pmprof_collector_change_search_timestamp_seconds", PM_METRIC_GAUGE,
                         "When the last search of all services ended; 0 if none has.",
                         (double)pm_json_integer(list, "searched_us") / G_USEC_PER_SEC);
}
