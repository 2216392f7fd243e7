#include "daemon/wake.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "sampler/sampler.h"
#include "store/write.h"

#define WATCHDOG_MARGIN (60 * PM_SECOND)

/* A dump that the last wake found unfinished may be this much older. The store drops repeats. */
#define DUMP_MARGIN (2 * G_TIME_SPAN_SECOND)

double pm_wake_draw_lots(GArray *pids, guint most, GRand *random)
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

static PmCapture *capture_target(const PmWake *wake, PmSampler *sampler, int pid,
                                 PmDumpRequest *dump, PmReport *report)
{
    pm_job_set_watchdog(2 * wake->settings->sampler.gdb.time_limit + WATCHDOG_MARGIN);
    /* The PID can be reused after the daemon has looked, and even during the capture. */
    if (pm_pins_is_stale(wake->pins, pid))
        return NULL;
    g_autoptr(GError) error = NULL;
    report->target = pid;
    PmCapture *capture =
        pm_sampler_capture(sampler, pid, wake->settings->heap_profile ? dump : NULL, &error);
    report->target = 0;
    if (capture) {
        report->pause = MAX(report->pause, capture->pause + dump->pause);
        if (pm_pins_is_stale(wake->pins, pid))
            g_clear_pointer(&capture, pm_capture_destroy);
    } else if (!pm_error_is(error, PM_ERROR_GONE)) {
        report->failures++;
        /* A live attach that failed may have used up its pause. */
        if (wake->settings->sampler.engine == PM_ENGINE_ATTACH &&
            pm_error_is(error, PM_ERROR_LIMIT))
            report->pause = MAX(report->pause, wake->settings->sampler.gdb.pause_limit);
        pm_log_once("%s", error->message);
    }
    return capture;
}

static gboolean prune(PmStore *store, const PmStoreBounds *bounds, GError **error)
{
    PmLosses lost;
    if (!pm_store_prune(store, bounds, g_get_real_time(), &lost, error))
        return FALSE;
    if (lost.captures > 0)
        pm_log("dropped %ld capture%s with %ld sample%s that were never uploaded, to keep within "
               "--retention %s and --max-db-size %s",
               lost.captures, pm_plural(lost.captures), lost.samples, pm_plural(lost.samples),
               pm_duration_text(bounds->retention).text, pm_size_text(bounds->max_bytes).text);
    return TRUE;
}

/* Each capture is stored as soon as it is taken, so a later crash or SIGTERM cannot lose it. */
static void keep(const PmDaemonSettings *settings, const GPtrArray *captures, PmReport *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PmStore) store = pm_store_open(settings->db, PM_STORE_WRITE, &error);
    if (store && pm_store_add(store, captures, NULL, &error)) {
        report->captures++;
        prune(store, &settings->bounds, &error);
    } else {
        report->failures++;
    }
    if (error)
        pm_log_once("%s", error->message);
}

static void visit(const PmWake *wake, PmSampler *sampler, int pid, double weight, PmReport *report)
{
    gint64 expired_us = g_get_real_time() - pm_microseconds(wake->settings->bounds.retention);
    PmDumpRequest request = {MAX(wake->previous_us - DUMP_MARGIN, expired_us)};
    PmCapture *capture = capture_target(wake, sampler, pid, &request, report);
    g_autoptr(PmCapture) dump = request.capture;
    if (!capture)
        return;
    g_autoptr(GPtrArray) captures = pm_capture_list_create();
    g_ptr_array_add(captures, capture);
    if (dump)
        g_ptr_array_add(captures, g_steal_pointer(&dump));
    for (guint i = 0; i < captures->len; i++) {
        capture = captures->pdata[i];
        capture->period = wake->period;
        capture->weight = weight;
    }
    keep(wake->settings, captures, report);
}

void pm_wake_run(void *data, PmReport *report)
{
    const PmWake *wake = data;
    pm_job_set_watchdog(WATCHDOG_MARGIN);
    g_autoptr(GArray) pids = pm_scope_find(&wake->settings->scope, wake->container);
    if (pids->len == 0 && !wake->container)
        pm_log_once("there is no process to sample at the moment");
    g_autoptr(GRand) random = g_rand_new_with_seed(wake->seed);
    double weight = pm_wake_draw_lots(pids, wake->settings->max_targets, random);

    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmSampler) sampler = pm_sampler_create(&wake->settings->sampler, pool);
    for (guint i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        if (!g_hash_table_contains(wake->shunned, GINT_TO_POINTER(pid)))
            visit(wake, sampler, pid, weight, report);
    }
    report->succeeded = TRUE;
}

void pm_wake_vet(void *data, PmReport *report)
{
    const PmWake *wake = data;
    pm_job_set_watchdog(WATCHDOG_MARGIN);
    report->is_admitted = pm_scope_admits(&wake->settings->scope, wake->container);
    report->succeeded = TRUE;
}
