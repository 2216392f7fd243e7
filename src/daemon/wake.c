#include "daemon/wake.h"

#include "accounting/meter.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "daemon/destination.h"
#include "daemon/target_choice.h"
#include "render/text/waits.h"
#include "sampler/burst.h"
#include "store/sqlite/write.h"

#include <math.h>
#include <sys/resource.h>

#define WATCHDOG_MARGIN (60 * PM_SECOND)

/* Indexing a large program that takes longer goes on at the next miss. */
#define MOST_INDEXING (120 * PM_SECOND)

/* A dump that the last wake found unfinished may be this much older. The store drops repeats. */
#define DUMP_MARGIN (2 * G_TIME_SPAN_SECOND)

static PmFailureCause cause_of(const GError *error)
{
    return pm_error_is(error, PM_ERROR_DENIED)  ? PM_CAUSE_DENIED
           : pm_error_is(error, PM_ERROR_LIMIT) ? PM_CAUSE_LIMIT
                                                : PM_CAUSE_OTHER;
}

static PmCapture *capture_target(const PmWake *wake, PmSampler *sampler, int pid,
                                 PmHeapDumpRequest *dump, PmTarget **target, PmJobReport *report)
{
    pm_job_set_watchdog(2 * wake->settings->sampler.gdb.time_limit + WATCHDOG_MARGIN);
    /* The PID can be reused after the daemon has looked, and even during the capture. */
    if (pm_pid_identities_is_stale(wake->identities, pid))
        return NULL;
    g_autoptr(GError) error = NULL;
    report->target = pid;
    gint64 children_before = pm_cpu_time(RUSAGE_CHILDREN);
    PmCapture *capture = pm_sampler_capture(
        sampler, pid, wake->settings->heap_profile ? dump : NULL, target, &error);
    report->gdb_cost += wake->has_gdb ? pm_cpu_time(RUSAGE_CHILDREN) - children_before : 0;
    report->target = 0;
    if (capture) {
        report->pause = MAX(report->pause, capture->pause + dump->pause);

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

/* Each capture is stored before the next begins, so a later crash or SIGTERM cannot lose it. */
static void keep(const PmWake *wake, Visit *visit, PmJobReport *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PmStore) store = pm_store_open(wake->settings->db, PM_STORE_WRITE, &error);
    if (store && (!visit->dump || add(store, visit->dump, &error)) &&
        add_threads(store, visit, &error)) {
        report->counters.captures++;
        report->counters.instants += visit->capture->instants;
        prune(wake, store, &error);
    } else {
        report->counters.failures[PM_CAUSE_STORE]++;
    }
    if (error)
        pm_log_once("%s", error->message);
}

/* A capture gets the CPU time of the gap before it, and samples of like weight tell the most. */
static double length_for_gap(const PmWake *wake)
{
    const double fixed = 0.3, most_gaps = 6;
    double gap =
        (double)(g_get_real_time() - wake->previous_us) * PM_MICROSECOND / (double)wake->period;
    return wake->previous_us == 0 ? 1 : fixed + (1 - fixed) * CLAMP(gap, 0, most_gaps);
}

/* A process has the part of the wake's bursts that it has of the CPU time. */
static PmBurstPlan plan_burst(const PmWake *wake, const PmChoice *choice, double all_cores,
                              const PmCapture *first)
{
    enum { LEEWAY = 2 };
    const PmAllotment *allotment = wake->allotment;
    double part =
        choice->cores >= PM_BUSY_CORES ? fmin(choice->cores * choice->weight / all_cores, 1) : 0;
    /* On overloaded CPUs a stop lasts long, and the first burst has nothing else to learn that
     * from. */
    gint64 cost = MAX(allotment->instant_cost, allotment->instant.count == 0 ? first->pause : 0);
    double time = part * (double)pm_daemon_longest_burst(wake->settings),
           budget =
               part * (double)allotment->burst * (allotment->is_short ? length_for_gap(wake) : 1);
    gint64 period = pm_burst_period(choice->cores, cost, wake->settings->max_overhead);
    PmBurstPlan plan = {
        (guint)fmin(fmin(time / (double)period, budget / (double)cost), PM_MAX_INSTANTS - 1),
        period, (gint64)time, (gint64)(LEEWAY * budget) + cost};
    sigemptyset(&plan.ends);
    sigaddset(&plan.ends, SIGTERM);
    return plan;
}

static void run_burst(PmSampler *sampler, PmTarget *target, const PmBurstPlan *plan, Visit *visit,
                      PmJobReport *report)
{
    pm_job_set_watchdog(plan->most_time + WATCHDOG_MARGIN);
    report->target = visit->capture->origin->pid;
    gint64 stopped;
    report->burst_cost += pm_burst_run(sampler, target, plan, visit->capture, &stopped);
    report->pause = MAX(report->pause, stopped);
    report->target = 0;
    /* If it has ended meanwhile, the earlier reading stands. */
    PmCounters *later = pm_target_counters(target, TRUE);
    if (later) {
        g_clear_pointer(visit->counters, pm_counters_destroy);
        *visit->counters = later;
    }
    pm_job_set_watchdog(WATCHDOG_MARGIN);
    pm_deferred_names_apply(pm_sampler_deferred_names(sampler), visit->capture);
}

static PmId id_of_deadlock(const PmCapture *capture, const GPtrArray *cycle)
{
    GChecksum *fields = pm_id_begin();
    pm_id_add_number(fields, capture->origin->pid);
    for (guint i = 0; i < cycle->len; i++) {
        pm_id_add_number(fields, ((const PmWait *)cycle->pdata[i])->tid);
        pm_id_add_number(fields, (gint64)((const PmWait *)cycle->pdata[i])->address);
    }
    return pm_id_finish(fields);
}

static void report_deadlocks(const PmWake *wake, const PmCapture *capture, PmJobReport *report)
{
    g_autoptr(GPtrArray) deadlocks = pm_waits_deadlocks(capture->waits);
    for (guint i = 0; i < deadlocks->len && report->counters.deadlocks < PM_DEADLOCKS_A_WAKE; i++) {
        PmId id = id_of_deadlock(capture, deadlocks->pdata[i]);
        if (g_hash_table_contains(wake->known_deadlocks, GSIZE_TO_POINTER(id)))
            continue;
        g_autofree char *message = pm_deadlock_message(capture, deadlocks->pdata[i]);
        pm_log("%s", message);
        report->deadlocks[report->counters.deadlocks++] = id;
    }
}

static void visit(const PmWake *wake, PmSampler *sampler, PmPool *pool, const PmChoice *choice,
                  PmJobReport *report)
{
    gint64 now_us = g_get_real_time();
    gint64 expired_us = now_us - pm_microseconds(wake->settings->bounds.retention);
    PmHeapDumpRequest request = {MAX(MIN(wake->previous_us, now_us) - DUMP_MARGIN, expired_us)};
    g_autoptr(PmTarget) target = NULL;
    g_autoptr(PmCapture) capture =
        capture_target(wake, sampler, choice->pid, &request, &target, report);
    g_autoptr(PmCapture) dump = request.capture;
    if (!capture)
        return;
    report_deadlocks(wake, capture, report);
    capture->period = wake->period;
    capture->weight = choice->weight;
    if (dump) {
        dump->period = wake->period;
        dump->weight = choice->weight;
    }
    g_autoptr(PmCounters) counters = pm_target_counters(target, TRUE);
    Visit result = {capture, dump, &counters, pool};
    PmBurstPlan plan = plan_burst(wake, choice, report->cores, capture);
    if (plan.instants > 0) {
        sigprocmask(SIG_BLOCK, &plan.ends, NULL);
        run_burst(sampler, target, &plan, &result, report);
    }
    pm_histogram_add(&report->counters.pauses,
                     (double)(capture->pause + request.pause) / PM_SECOND);
    keep(wake, &result, report);
    sigprocmask(SIG_UNBLOCK, &plan.ends, NULL);
}

static PmSymbolCache *open_symbol_cache(const PmDaemonSettings *settings)
{
    g_autofree char *directory = g_path_get_dirname(settings->db);
    g_autofree char *path = g_build_filename(directory, "pmprof-symbols", NULL);
    return pm_symbol_cache_open(path, settings->bounds.max_bytes / 2);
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
    g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(PmChoice));
    for (guint i = 0; i < pids->len; i++) {
        PmChoice choice = {g_array_index(pids, int, i)};
        report->cores += choice.cores = pm_cpu_use_cores(wake->cpu_use, choice.pid);
        g_array_append_val(choices, choice);
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(wake->seed);
    pm_choose_targets(choices, wake->settings->max_targets, wake->allotment->is_short, random);

    PmSamplerSettings settings = wake->settings->sampler;
    if (pm_daemon_takes_turns_with_gdb(wake->settings) && !wake->has_gdb)
        settings.engine = PM_ENGINE_NATIVE;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmSymbolCache) cache = open_symbol_cache(wake->settings);
    g_autoptr(PmSampler) sampler = pm_sampler_create(&settings, pool);
    pm_binaries_use_cache(pm_sampler_binaries(sampler), cache);
    for (guint i = 0; i < choices->len; i++) {
        const PmChoice *choice = &g_array_index(choices, PmChoice, i);
        if (!g_hash_table_contains(wake->quarantined, GINT_TO_POINTER(choice->pid)))
            visit(wake, sampler, pool, choice, report);
    }
    report->succeeded = TRUE;
    pm_job_set_watchdog(MOST_INDEXING + WATCHDOG_MARGIN);
    pm_binaries_save(pm_sampler_binaries(sampler), pm_now() + MOST_INDEXING);
}

void pm_wake_check_filters(void *data, PmJobReport *report)
{
    const PmWake *wake = data;
    pm_job_set_watchdog(WATCHDOG_MARGIN);
    report->is_admitted = pm_scope_admits(&wake->settings->scope, wake->container);
    report->succeeded = TRUE;
}
