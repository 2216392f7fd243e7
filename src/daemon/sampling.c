#include "daemon/sampling.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

#include "daemon/pid_identity.h"
#include "daemon/wake.h"
#include "proc/headroom.h"
#include "proc/memory_reservation.h"

#include <signal.h>
#include <sys/wait.h>

#define QUARANTINE (3600 * PM_SECOND)
#define LEAST_SEARCH_GAP (100 * PM_MILLISECOND)
#define MOST_SEARCH_GAP (60 * PM_SECOND)
enum { SEARCHES_IN_AN_INTERVAL = 4, MAX_JOBS = 32 };

/* A wake with GDB, for an ordinary program. */
enum { USUAL_WAKE_MEMORY = 64 << 20 };

/* Wakes are cancelled at this part of the headroom that they began with. Their GDBs go earlier. */
enum { HEADROOM_DIVISOR = 8 };

struct PmSampling {
    PmDaemonSettings *settings;
    GRand *random;
    PmSpending spending;
    PmCpuUse *cpu_use;
    GPtrArray *schedules;
    gint64 search_at; /* for containers */
    PmPidIdentities *identities;
    GHashTable *quarantined; /* from a PID to the instant (gint64) when it may be captured again */
    GHashTable *known_deadlocks;
    double rounds; /* a round is a wake on each schedule */
    PmCaptureCounters *counters;
    PmClockJumpDetector clock;
    PmHeadroomWatch headroom; /* while jobs run */
    gboolean stopped;
};

PmSampling *pm_sampling_create(PmCaptureCounters *counters, PmGapsInForce *gaps)
{
    PmSampling *sampling = g_new0(PmSampling, 1);
    sampling->counters = counters;
    sampling->random = g_rand_new();
    sampling->schedules = pm_container_schedules_create();
    sampling->identities = g_hash_table_new(NULL, NULL);
    sampling->quarantined = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sampling->known_deadlocks = g_hash_table_new(NULL, NULL);
    sampling->cpu_use = pm_cpu_use_create();
    pm_spending_init(&sampling->spending, gaps);
    return sampling;
}

void pm_sampling_destroy(PmSampling *sampling)
{
    pm_cpu_use_destroy(sampling->cpu_use);
    g_hash_table_unref(sampling->quarantined);
    g_hash_table_unref(sampling->known_deadlocks);
    g_hash_table_unref(sampling->identities);
    g_ptr_array_unref(sampling->schedules);
    g_rand_free(sampling->random);
    g_free(sampling);
}

static void schedule_next(PmSampling *sampling, PmContainerSchedule *entry)
{
    pm_schedule_advance(&entry->schedule, sampling->random, entry->allotment.period, pm_now());
}

/* Exponential gaps have no memory, so drawing anew biases nothing. */
static void plan(PmSampling *sampling)
{
    enum { OUTDATED = 2 };
    pm_spending_plan(&sampling->spending, sampling->settings, sampling->schedules);
    for (guint i = 0; i < sampling->schedules->len; i++) {
        PmContainerSchedule *entry = sampling->schedules->pdata[i];
        gint64 drawn = entry->schedule.period, period = entry->allotment.period;
        if (entry->job.pid == 0 && entry->schedule.due > pm_now() &&
            MAX(drawn, period) > OUTDATED * MIN(drawn, period))
            entry->schedule = (PmSchedule){0};
    }
}

void pm_sampling_configure(PmSampling *sampling, PmDaemonSettings *settings)
{
    sampling->settings = settings;

    pm_pid_identities_drop_ended(sampling->identities, pm_scope_own_pids(&settings->scope));
    pm_container_schedules_retire(sampling->schedules);
    gboolean has_containers = pm_scope_has_containers(&settings->scope);
    sampling->search_at = has_containers ? 0 : PM_NEVER;
    if (!has_containers)
        pm_container_schedules_sync(sampling->schedules, NULL, PM_SCHEDULE_ACTIVE);
    plan(sampling);
}

static void search_containers(PmSampling *sampling)
{
    const PmDaemonSettings *settings = sampling->settings;
    gint64 cpu_before = pm_cpu_time(RUSAGE_SELF);
    gboolean was_idle = sampling->search_at != 0 &&
                        pm_container_schedules_count_active(sampling->schedules) == 0 &&
                        pm_container_schedules_count_jobs(sampling->schedules) == 0;
    g_autoptr(GHashTable) containers = pm_scope_list_containers();
    pm_container_schedules_sync(sampling->schedules, containers,
                                pm_scope_has_filters(&settings->scope) ? PM_SCHEDULE_UNFILTERED
                                                                       : PM_SCHEDULE_ACTIVE);
    pm_cpu_use_update(sampling->cpu_use, NULL, settings->interval);
    for (guint i = 0; i < sampling->schedules->len; i++) {
        PmContainerSchedule *entry = sampling->schedules->pdata[i];
        if (entry->state != PM_SCHEDULE_GONE)
            entry->allotment.cores = pm_cpu_use_sum(
                sampling->cpu_use, g_hash_table_lookup(containers, entry->container));
    }
    plan(sampling);
    gint64 cost = pm_cpu_time(RUSAGE_SELF) - cpu_before;

    /* Searching may take a quarter of the budget. */
    gint64 gap =
        CLAMP(settings->interval / SEARCHES_IN_AN_INTERVAL, LEAST_SEARCH_GAP, MOST_SEARCH_GAP);
    gap = MAX(gap, (gint64)(SEARCHES_IN_AN_INTERVAL * (double)cost / settings->max_overhead));
    sampling->search_at = pm_now() + gap;
    if (was_idle) {
        pm_log_once("there is no container to sample at the moment");
        sampling->rounds += (double)gap / (double)settings->interval;
    }
}

static gboolean has_targets(PmSampling *sampling)
{
    const PmScope *scope = &sampling->settings->scope;
    GArray *given = pm_scope_own_pids(scope);
    pm_pid_identities_drop_ended(sampling->identities, given);
    return !given || given->len > 0 || scope->names || scope->family != 0;
}

static gboolean wants_more(const PmSampling *sampling)
{
    const double rounding = 1e-6;
    guint count = sampling->settings->count;
    return !sampling->stopped && (count == 0 || sampling->rounds + rounding < count);
}

static gboolean has_expired(void *pid G_GNUC_UNUSED, void *until, void *data G_GNUC_UNUSED)
{
    return pm_now() >= *(gint64 *)until;
}

/* Returns whether it is a wake, and not a check of a container's filters. */
static gboolean count_round(PmSampling *sampling, const PmContainerSchedule *entry)
{
    gboolean is_wake = entry->state == PM_SCHEDULE_ACTIVE;
    if (is_wake)
        sampling->rounds += 1.0 / pm_container_schedules_count_active(sampling->schedules);
    return is_wake;
}

static void skip_job(PmSampling *sampling, PmContainerSchedule *entry)
{
    pm_log_once(PM_NO_HEADROOM " for a capture, so wakes are skipped until there is more");
    if (count_round(sampling, entry))
        sampling->counters->failures[PM_CAUSE_LIMIT]++;
    schedule_next(sampling, entry);
}

static void start_job(PmSampling *sampling, PmContainerSchedule *entry)
{
    g_hash_table_foreach_remove(sampling->quarantined, has_expired, NULL);
    pm_clock_jump_check(&sampling->clock, sampling->settings->bounds.retention);
    const PmDaemonSettings *settings = sampling->settings;
    gboolean is_wake = count_round(sampling, entry);
    if (!entry->container)
        pm_cpu_use_update(
            sampling->cpu_use,
            settings->scope.names || settings->scope.family != 0 ? NULL : settings->scope.pids,
            settings->interval);
    entry->gdb_turn += is_wake ? entry->allotment.gdb_chance : 0;
    gboolean has_gdb = is_wake && entry->gdb_turn >= 1 && pm_daemon_takes_turns_with_gdb(settings);
    entry->gdb_turn -= has_gdb;
    PmWake wake = {settings,
                   entry->container,
                   sampling->quarantined,
                   sampling->cpu_use,
                   &entry->allotment,
                   has_gdb,
                   entry->schedule.period,
                   g_rand_int(sampling->random),
                   sampling->identities,
                   entry->woke_us,
                   &sampling->clock,
                   sampling->known_deadlocks};
    if (is_wake)
        entry->woke_us = g_get_real_time();
    entry->lacks_memory = FALSE;
    if (pm_container_schedules_count_jobs(sampling->schedules) == 0)
        pm_headroom_watch_start(&sampling->headroom, HEADROOM_DIVISOR, PM_HEADROOM_MARGIN / 2);
    if (!pm_job_start(&entry->job, is_wake ? pm_wake_run : pm_wake_check_filters, &wake))
        schedule_next(sampling, entry);
}

/* The memory is read once for all the schedules that are due, which can be hundreds. */
static gboolean must_wait_for_job(const PmSampling *sampling, guint *most_jobs)
{
    guint jobs = pm_container_schedules_count_jobs(sampling->schedules);
    if (jobs == 0 || jobs >= MAX_JOBS)
        return jobs > 0;
    if (*most_jobs == 0) {
        guint64 fitting = pm_reservable_bytes(PM_MEMORY_OPTIONAL) / USUAL_WAKE_MEMORY;
        *most_jobs = (guint)CLAMP(fitting, 1, MAX_JOBS);
    }
    if (jobs >= *most_jobs)
        pm_log_once(PM_NO_HEADROOM " for more wakes at once, so containers take turns");
    return jobs >= *most_jobs;
}

/* Returns when the entry is due, or PM_NEVER if something else must happen first. */
static gint64 poll_entry(PmSampling *sampling, PmContainerSchedule *entry, guint *most_jobs)
{
    if (entry->job.pid != 0 || entry->state > PM_SCHEDULE_ACTIVE || !wants_more(sampling))
        return PM_NEVER;
    if (entry->state == PM_SCHEDULE_ACTIVE && entry->schedule.due == 0)
        schedule_next(sampling, entry);
    if (pm_now() < entry->schedule.due)
        return entry->schedule.due;
    if (must_wait_for_job(sampling, most_jobs))
        return PM_NEVER;
    if (!has_targets(sampling))
        sampling->stopped = TRUE;
    else if (pm_reservable_bytes(PM_MEMORY_ESSENTIAL) < PM_BASE_MEMORY)
        skip_job(sampling, entry);
    else
        start_job(sampling, entry);
    return entry->job.pid == 0 ? entry->schedule.due : PM_NEVER;
}

/* Returns when to call again. */
static gint64 watch_headroom(PmSampling *sampling)
{
    if (pm_container_schedules_count_jobs(sampling->schedules) == 0)
        return PM_NEVER;
    gboolean is_low = pm_headroom_watch_is_low(&sampling->headroom);
    for (guint i = 0; is_low && i < sampling->schedules->len; i++) {
        PmContainerSchedule *entry = sampling->schedules->pdata[i];
        entry->lacks_memory = TRUE;
        pm_job_abort(&entry->job);
    }
    return sampling->headroom.due;
}

gint64 pm_sampling_poll(PmSampling *sampling)
{
    if (wants_more(sampling) && pm_now() >= sampling->search_at)
        search_containers(sampling);
    gint64 due = sampling->search_at;
    /* Starting anywhere keeps the first containers from taking every free job. */
    guint count = sampling->schedules->len, first = g_rand_int(sampling->random) % MAX(count, 1);
    guint most_jobs = 0; /* not known yet */
    for (guint i = 0; i < count; i++) {
        gint64 entry_due =
            poll_entry(sampling, sampling->schedules->pdata[(first + i) % count], &most_jobs);
        due = MIN(due, entry_due);
    }
    gint64 watch_due = watch_headroom(sampling);
    return wants_more(sampling) ? MIN(due, watch_due) : watch_due;
}

static void note_crash(PmSampling *sampling, int target, int wait_status)
{
    gboolean has_hung = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGALRM;
    const char *cause = has_hung                   ? "Hung"
                        : WIFSIGNALED(wait_status) ? g_strsignal(WTERMSIG(wait_status))
                                                   : "Failed";
    sampling->counters->failures[has_hung ? PM_CAUSE_HUNG : PM_CAUSE_CRASHED]++;
    if (target == 0) {
        pm_log_once("a wake ended early (%s)", cause);
        return;
    }
    pm_log("the capture of process %d ended early (%s); leaving that process alone for %s", target,
           cause, pm_duration_text(QUARANTINE).text);
    gint64 until = pm_now() + QUARANTINE;
    g_hash_table_insert(sampling->quarantined, GINT_TO_POINTER(target),
                        g_memdup2(&until, sizeof until));
}

static void add_counters(PmCaptureCounters *sum, const PmCaptureCounters *more)
{
    sum->captures += more->captures;
    sum->instants += more->instants;
    sum->deadlocks += more->deadlocks;
    for (int cause = 0; cause < PM_CAUSE_COUNT; cause++)
        sum->failures[cause] += more->failures[cause];
    for (int bucket = 0; bucket < PM_HISTOGRAM_BUCKETS; bucket++)
        sum->pauses.counts[bucket] += more->pauses.counts[bucket];
    sum->pauses.sum += more->pauses.sum;
}

static void note_deadlocks(GHashTable *known, const PmJobReport *report)
{
    enum { MOST_KNOWN = 1 << 16 };
    if (g_hash_table_size(known) > MOST_KNOWN)
        g_hash_table_remove_all(known);
    for (guint i = 0; i < MIN(report->counters.deadlocks, PM_DEADLOCKS_A_WAKE); i++)
        g_hash_table_add(known, GSIZE_TO_POINTER(report->deadlocks[i]));
}

static guint64 count_failures(const PmCaptureCounters *counters)
{
    guint64 count = 0;
    for (int cause = 0; cause < PM_CAUSE_COUNT; cause++)
        count += counters->failures[cause];
    return count;
}

gboolean pm_sampling_reap(PmSampling *sampling, pid_t pid, int wait_status, gint64 cpu_time)
{
    PmContainerSchedule *entry = pm_container_schedules_find_job(sampling->schedules, pid);
    if (!entry)
        return FALSE;
    PmJobReport report = pm_job_finish(&entry->job);
    gboolean was_cancelled = !report.succeeded && entry->lacks_memory;
    if (was_cancelled) {
        sampling->counters->failures[PM_CAUSE_LIMIT]++;
        pm_log_once("a wake was cancelled, since " PM_NO_HEADROOM);
    } else if (!report.succeeded && !sampling->stopped) {
        note_crash(sampling, report.target, wait_status);
    }
    /* The wake may have stamped a capture by a clock that is set right before the next. */
    pm_clock_jump_check(&sampling->clock, sampling->settings->bounds.retention);
    add_counters(sampling->counters, &report.counters);
    note_deadlocks(sampling->known_deadlocks, &report);
    if (report.counters.captures > 0 || count_failures(&report.counters) > 0)
        pm_spending_note_wake(&sampling->spending, entry, &report, cpu_time);
    else
        pm_sampling_charge(sampling, cpu_time);
    gboolean was_wake = entry->state == PM_SCHEDULE_ACTIVE;
    if (entry->state == PM_SCHEDULE_UNFILTERED && !was_cancelled)
        entry->state = report.is_admitted ? PM_SCHEDULE_ACTIVE : PM_SCHEDULE_EXCLUDED;
    plan(sampling);
    if (was_wake && wants_more(sampling))
        schedule_next(sampling, entry);
    /* One that was cut short may have stored a capture and not counted it. */
    return report.counters.captures > 0 || !report.succeeded;
}

void pm_sampling_charge(PmSampling *sampling, gint64 cpu_time)
{
    pm_budget_charge_other(&sampling->spending.budget, cpu_time, pm_now());
}

void pm_sampling_stop(PmSampling *sampling)
{
    sampling->stopped = TRUE;
    for (guint i = 0; i < sampling->schedules->len; i++)
        pm_job_cancel(&((PmContainerSchedule *)sampling->schedules->pdata[i])->job);
}

gboolean pm_sampling_is_over(const PmSampling *sampling)
{
    return pm_container_schedules_count_jobs(sampling->schedules) == 0 && !wants_more(sampling);
}

gboolean pm_sampling_has_only_failed(const PmSampling *sampling)
{
    return sampling->counters->captures == 0 && count_failures(sampling->counters) > 0;
}
