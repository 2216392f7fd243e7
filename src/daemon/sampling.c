#include "daemon/sampling.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "daemon/pins.h"
#include "daemon/wake.h"
#include "sampler/schedule.h"

#include <signal.h>
#include <sys/wait.h>

#define SHUN_TIME (3600 * PM_SECOND)

struct PmSampling {
    PmDaemonSettings *settings;
    GRand *random;
    PmBudget budget;
    PmSchedule schedule;
    PmJob job;
    PmPins *pins;
    GHashTable *shunned;
    gint64 shunned_until;
    guint64 wakes, captures, failures;
    gboolean stopped;
};

PmSampling *pm_sampling_create(void)
{
    PmSampling *sampling = g_new0(PmSampling, 1);
    sampling->random = g_rand_new();
    sampling->pins = pm_pins_create();
    sampling->shunned = g_hash_table_new(NULL, NULL);
    pm_budget_init(&sampling->budget, 1, FALSE, pm_now());
    return sampling;
}

void pm_sampling_destroy(PmSampling *sampling)
{
    g_hash_table_unref(sampling->shunned);
    pm_pins_destroy(sampling->pins);
    g_rand_free(sampling->random);
    g_free(sampling);
}

static void schedule_next(PmSampling *sampling)
{
    const PmDaemonSettings *settings = sampling->settings;
    gint64 period = pm_budget_period(&sampling->budget, settings->interval);
    pm_schedule_advance(&sampling->schedule, sampling->random, period, pm_now());
}

void pm_sampling_configure(PmSampling *sampling, PmDaemonSettings *settings)
{
    sampling->settings = settings;
    sampling->budget.limit = settings->max_overhead;
    pm_pins_drop_ended(sampling->pins, settings->scope.pids);
    /* Exponential gaps have no memory, so drawing anew biases nothing. */
    sampling->schedule = (PmSchedule){0};
    schedule_next(sampling);
}

static gboolean has_targets(PmSampling *sampling)
{
    const PmScope *scope = &sampling->settings->scope;
    pm_pins_drop_ended(sampling->pins, scope->pids);
    return !scope->pids || scope->pids->len > 0 || scope->names || scope->family != 0;
}

static gboolean wants_more(const PmSampling *sampling)
{
    guint count = sampling->settings->count;
    return !sampling->stopped && (count == 0 || sampling->wakes < count);
}

static void start_wake(PmSampling *sampling)
{
    if (pm_now() >= sampling->shunned_until)
        g_hash_table_remove_all(sampling->shunned);
    PmWake wake = {sampling->settings, sampling->shunned, sampling->schedule.period,
                   g_rand_int(sampling->random)};
    sampling->wakes++;
    if (!pm_job_start(&sampling->job, pm_wake_run, &wake))
        schedule_next(sampling);
}

gint64 pm_sampling_poll(PmSampling *sampling)
{
    if (sampling->job.pid == 0 && wants_more(sampling) && pm_now() >= sampling->schedule.due) {
        if (has_targets(sampling))
            start_wake(sampling);
        else
            sampling->stopped = TRUE;
    }
    return sampling->job.pid == 0 && wants_more(sampling) ? sampling->schedule.due : PM_NEVER;
}

static void note_accident(PmSampling *sampling, int target, int wait_status)
{
    const char *cause = !WIFSIGNALED(wait_status)          ? "Failed"
                        : WTERMSIG(wait_status) == SIGALRM ? "Hung"
                                                           : g_strsignal(WTERMSIG(wait_status));
    sampling->failures++;
    if (target == 0) {
        pm_log_once("a wake ended early (%s)", cause);
        return;
    }
    pm_log("the capture of process %d ended early (%s); leaving that process alone for %s", target,
           cause, pm_duration_text(SHUN_TIME).text);
    if (g_hash_table_size(sampling->shunned) == 0)
        sampling->shunned_until = pm_now() + SHUN_TIME;
    g_hash_table_add(sampling->shunned, GINT_TO_POINTER(target));
}

gboolean pm_sampling_reap(PmSampling *sampling, pid_t pid, int wait_status, gint64 cpu_time)
{
    if (pid != sampling->job.pid)
        return FALSE;
    PmReport report = pm_job_finish(&sampling->job);
    if (!report.succeeded && !sampling->stopped)
        note_accident(sampling, report.target, wait_status);
    sampling->captures += report.captures;
    sampling->failures += report.failures;
    pm_budget_charge_wake(&sampling->budget, MAX(cpu_time, report.pause), pm_now());
    if (wants_more(sampling))
        schedule_next(sampling);
    return report.captures > 0;
}

void pm_sampling_charge(PmSampling *sampling, gint64 cpu_time)
{
    pm_budget_charge_other(&sampling->budget, cpu_time, pm_now());
}

void pm_sampling_stop(PmSampling *sampling)
{
    sampling->stopped = TRUE;
    pm_job_cancel(&sampling->job);
}

gboolean pm_sampling_is_over(const PmSampling *sampling)
{
    return sampling->job.pid == 0 && !wants_more(sampling);
}

gboolean pm_sampling_was_futile(const PmSampling *sampling)
{
    return sampling->captures == 0 && sampling->failures > 0;
}
