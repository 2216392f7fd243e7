#include "daemon/metrics.h"

#include "base/log.h"
#include "store/sqlite/spool.h"

#define NAME(text) "pmprof_daemon_" text

static void write_by_destination(GString *out, const PmDaemonSettings *settings, const char *name,
                                 PmMetricType type, const char *help, const double *values)
{
    pm_prometheus_family(out, name, type, help);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++)
        if (pm_destination_url(settings, each))
            pm_prometheus_sample(out, name,
                                 PM_METRIC_LABELS("destination", pm_destination_kind(each)),
                                 values[each]);
}

void pm_metrics_write_totals(GString *out, const PmDaemonSettings *settings, const PmTotals *totals)
{
    static const char *const causes[PM_CAUSE_COUNT] = {"denied",  "limit", "store",
                                                       "crashed", "hung",  "other"};
    const PmCaptureCounters *counters = &totals->sampling;
    pm_prometheus_single(out, NAME("captures_total"), PM_METRIC_COUNTER,
                         "Captures that were taken and stored.", (double)counters->captures);
    pm_prometheus_single(out, NAME("instants_total"), PM_METRIC_COUNTER,
                         "Instants at which those sampled the running threads, bursts included.",
                         (double)counters->instants);
    pm_prometheus_single(out, NAME("deadlocks_total"), PM_METRIC_COUNTER,
                         "Deadlocks that were found in the targets, each counted once.",
                         (double)counters->deadlocks);
    pm_prometheus_family(
        out, NAME("gap_seconds"), PM_METRIC_GAUGE,
        "The longest mean gap between wakes that is in force; 0 if there is no such target.");
    pm_prometheus_sample(out, NAME("gap_seconds"), PM_METRIC_LABELS("targets", "busy"),
                         (double)totals->gaps.busy / PM_SECOND);
    pm_prometheus_sample(out, NAME("gap_seconds"), PM_METRIC_LABELS("targets", "idle"),
                         (double)totals->gaps.idle / PM_SECOND);
    pm_prometheus_family(out, NAME("capture_failures_total"), PM_METRIC_COUNTER,
                         "Captures that could not be taken or stored.");
    for (int cause = 0; cause < PM_CAUSE_COUNT; cause++)
        pm_prometheus_sample(out, NAME("capture_failures_total"),
                             PM_METRIC_LABELS("cause", causes[cause]),
                             (double)counters->failures[cause]);
    pm_prometheus_family(out, NAME("pause_seconds"), PM_METRIC_HISTOGRAM,
                         "The longest time that a capture stopped a thread.");
    pm_prometheus_histogram(out, NAME("pause_seconds"), NULL, &counters->pauses);
    write_by_destination(out, settings, NAME("upload_failures_total"), PM_METRIC_COUNTER,
                         "Uploads that failed, and are tried again.", totals->upload_failures);
}

static gboolean write_backlogs(GString *out, const PmDaemonSettings *settings, PmStore *store,
                               GError **error)
{
    double waiting[PM_DESTINATION_COUNT] = {0}, ages[PM_DESTINATION_COUNT] = {0},
           set_aside[PM_DESTINATION_COUNT] = {0};
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++) {
        if (!pm_destination_url(settings, each))
            continue;
        g_autofree char *name = pm_destination_name(settings, each);
        PmBacklog backlog;
        if (!pm_spool_backlog(store, name, &backlog, error))
            return FALSE;
        gint64 age_us = backlog.waiting > 0 ? g_get_real_time() - backlog.oldest_us : 0;
        waiting[each] = (double)backlog.waiting;
        ages[each] = (double)MAX(age_us, 0) / G_USEC_PER_SEC;
        set_aside[each] = (double)backlog.set_aside;
    }
    write_by_destination(out, settings, NAME("backlog_captures"), PM_METRIC_GAUGE,
                         "Captures that wait to be sent.", waiting);
    write_by_destination(out, settings, NAME("backlog_age_seconds"), PM_METRIC_GAUGE,
                         "The age of the oldest capture that waits to be sent.", ages);
    write_by_destination(out, settings, NAME("set_aside_captures"), PM_METRIC_GAUGE,
                         "Captures that the destination refused, and that the store keeps.",
                         set_aside);
    return TRUE;
}

static gboolean write_counters(GString *out, PmStore *store, GError **error)
{
    static const struct {
        const char *counter, *help;
    } known[] = {
        {"dropped_unsent_captures", "Captures dropped before every destination had them."},
        {"dropped_unsent_samples", "Samples dropped before every destination had them."},
        {"pyroscope_too_old_captures", "Captures that became too old for Pyroscope."},
        {"pyroscope_too_old_samples", "Samples that became too old for Pyroscope."},
        {"pyroscope_refused_samples", "Samples that Pyroscope refused."},
    };
    g_autoptr(json_t) counters = pm_spool_counters(store, error);
    for (gsize i = 0; counters && i < G_N_ELEMENTS(known); i++) {
        g_autofree char *name = g_strdup_printf(NAME("%s_total"), known[i].counter);
        pm_prometheus_single(out, name, PM_METRIC_COUNTER, known[i].help,
                             json_number_value(json_object_get(counters, known[i].counter)));
    }
    return counters != NULL;
}

void pm_metrics_write_store(GString *out, const PmDaemonSettings *settings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PmStore) store = pm_store_open(settings->db, PM_STORE_READ, &error);
    if (!store || !write_backlogs(out, settings, store, &error) ||
        !write_counters(out, store, &error))
        pm_log_once("metrics are missing: %s", error->message);
    pm_prometheus_single(out, NAME("store_readable"), PM_METRIC_GAUGE,
                         "1 if the store could be read for the metrics above, else 0.",
                         error == NULL);
}
