#include "daemon/wake.h"

#include "accounting/meter.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "daemon/destination.h"
#include "sampler/sampler.h"
#include "store/sqlite/write.h"

#define WATCHDOG_MARGIN (60 * PM_SECOND)

/* A dump that the last wake found unfinished may be this much older. The store drops repeats. */
#define DUMP_MARGIN (2 * G_TIME_SPAN_SECOND)

double pm_wake_choose_targets(GArray *pids, guint most, GRand *random)
{
    guint total = pids->len, kept = MIN(total, most);
    int *all = (int *)pids->data;
    for (guint i = 0; i < kept; i++) {
        int *other = &all[g_rand_int_range(random, (int)i, (int)total)], pid = *other;
        *other = all[i];
        all[i] = pid;
    }
    g_array_set_size(pids, kept);
    return kept > 0 ? (double)total / kept : 1;
}

static PmFailureCause cause_of(const GError *error)
{
    return pm_error_is(error, PM_ERROR_DENIED)  ? PM_CAUSE_DENIED
           : pm_error_is(error, PM_ERROR_LIMIT) ? PM_CAUSE_LIMIT
                                                : PM_CAUSE_OTHER;
}

static PmCapture *capture_target(const PmWake *wake, PmSampler *sampler, int pid,
                                 PmHeapDumpRequest *dump, PmCounters **counters,
                                 PmJobReport *report)
{
    pm_job_set_watchdog(2 * wake->settings->sampler.gdb.time_limit + WATCHDOG_MARGIN);
    /* The PID can be reused after the daemon has looked, and even during the capture. */
    if (pm_pid_identities_is_stale(wake->identities, pid))
        return NULL;
    g_autoptr(GError) error = NULL;
    report->target = pid;
    PmCapture *capture = pm_sampler_capture(
        sampler, pid, wake->settings->heap_profile ? dump : NULL, counters, &error);
    report->target = 0;
    if (capture) {
        report->pause = MAX(report->pause, capture->pause + dump->pause);
        pm_histogram_add(&report->counters.pauses,
                         (double)(capture->pause + dump->pause) / PM_SECOND);
        if (pm_pid_identities_is_stale(wake->identities, pid))
            g_clear_pointer(&capture, pm_capture_destroy);
    } else if (!pm_error_is(error, PM_ERROR_GONE)) {
        report->counters.failures[cause_of(error)]++;
        /* A live attach that failed may have used up its pause. */
        if (wake->settings->sampler.engine == PM_ENGINE_ATTACH &&
            pm_error_is(error, PM_ERROR_LIMIT))
            report->pause = MAX(report->pause, wake->settings->sampler.gdb.pause_limit);
        pm_log_once("%s", error->message);
    }
    return capture;
}

static gboolean prune(const PmWake *wake, PmStore *store, GError **error)
{
    const PmStoreBounds *bounds = &wake->settings->bounds;
    g_auto(GStrv) destinations = pm_destination_names(wake->settings);
    gint64 now_us = g_get_real_time();
    gboolean trusts_ages = pm_clock_jump_check(wake->clock, bounds->retention);
    /* The clock may have jumped before the daemon started, so what is unsent gets its full time. */
    PmStoreBounds in_force = {
        trusts_ages ? bounds->retention : 0, bounds->max_bytes, (const char *const *)destinations,
        *destinations && pm_clock_jump_watched(wake->clock) < bounds->retention};
    PmLosses lost;
    if (!pm_store_prune(store, &in_force, now_us, &lost, error))
        return FALSE;
    if (lost.captures > 0)
        pm_log("dropped %ld capture%s with %ld sample%s that were never uploaded, to keep within "
               "--retention %s and --max-db-size %s",
               lost.captures, pm_plural(lost.captures), lost.samples, pm_plural(lost.samples),
               pm_duration_text(bounds->retention).text, pm_size_text(bounds->max_bytes).text);
    return TRUE;
}

static gboolean add(PmStore *store, PmCapture *capture, GError **error)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, capture);
    return pm_store_add(store, alone, NULL, error);
}

/* What one visit of a process gave. `dump` and `*counters` may be NULL. */
typedef struct {
    PmCapture *capture, *dump;
    PmCounters **counters;
    PmPool *pool;
} Visit;

static gboolean add_threads(PmStore *store, Visit *visit, GError **error)
{
    PmCapture *capture = visit->capture;
    g_autofree char *before = pm_store_meter(store, capture, error);
    if (!before)
        return FALSE;
    g_autofree char *after =
        pm_meter_resume(before, capture, g_steal_pointer(visit->counters), visit->pool);
    gint64 lifetime = pm_meter_lifetime(capture);
    /* A clock that was set back can repeat a time, and a new capture would pass for an old one. */
    for (guint added; pm_store_add_metered(store, capture, after, lifetime, &added, error);
         capture->time_us++)
        if (added > 0)
            return TRUE;
    return FALSE;
}

/* Each capture is stored as soon as it is taken, so a later crash or SIGTERM cannot lose it. */
static void keep(const PmWake *wake, Visit *visit, PmJobReport *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PmStore) store = pm_store_open(wake->settings->db, PM_STORE_WRITE, &error);
    if (store && (!visit->dump || add(store, visit->dump, &error)) &&
        add_threads(store, visit, &error)) {
        report->counters.captures++;
        prune(wake, store, &error);
    } else {
        report->counters.failures[PM_CAUSE_STORE]++;
    }
    if (error)
        pm_log_once("%s", error->message);
}

static void visit(const PmWake *wake, PmSampler *sampler, PmPool *pool, int pid, double weight,
                  PmJobReport *report)
{
    gint64 now_us = g_get_real_time();
    gint64 expired_us = now_us - pm_microseconds(wake->settings->bounds.retention);
    PmHeapDumpRequest request = {MAX(MIN(wake->previous_us, now_us) - DUMP_MARGIN, expired_us)};
    g_autoptr(PmCounters) counters = NULL;
    g_autoptr(PmCapture) capture = capture_target(wake, sampler, pid, &request, &counters, report);
    g_autoptr(PmCapture) dump = request.capture;
    if (!capture)
        return;
    capture->period = wake->period;
    capture->weight = weight;
    if (dump) {
        dump->period = wake->period;
        dump->weight = weight;
    }
    keep(wake, &(Visit){capture, dump, &counters, pool}, report);
}

void pm_wake_run(void *data, PmJobReport *report)
{
    const PmWake *wake = data;
    /* A target's binary can make libdw take gigabytes, and then no target must be killed for it. */
    pm_volunteer_for_oom();
    pm_job_set_watchdog(WATCHDOG_MARGIN);
    g_autoptr(GArray) pids = pm_scope_find(&wake->settings->scope, wake->container);
    if (pids->len == 0 && !wake->container)
        pm_log_once("there is no process to sample at the moment");
    g_autoptr(GRand) random = g_rand_new_with_seed(wake->seed);
    double weight = pm_wake_choose_targets(pids, wake->settings->max_targets, random);

    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmSampler) sampler = pm_sampler_create(&wake->settings->sampler, pool);
    for (guint i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        if (!g_hash_table_contains(wake->quarantined, GINT_TO_POINTER(pid)))
            visit(wake, sampler, pool, pid, weight, report);
    }
    report->succeeded = TRUE;
}

void pm_wake_check_filters(void *data, PmJobReport *report)
{
    const PmWake *wake = data;
    pm_job_set_watchdog(WATCHDOG_MARGIN);
    report->is_admitted = pm_scope_admits(&wake->settings->scope, wake->container);
    report->succeeded = TRUE;
}
