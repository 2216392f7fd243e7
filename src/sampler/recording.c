#include "sampler/recording.h"

#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "capture/scheduling.h"
#include "sampler/roster.h"
#include "sampler/schedule.h"

/* Heap figures change slowly, and reading them can take far longer than the stacks do. */
#define HEAP_EVERY (5 * PM_SECOND)

typedef struct {
    const PmRecordingPlan *plan;
    PmRecordingTotals *totals;
    PmRoster *roster;
    PmBudget budget;
    PmSchedule schedule;
    gint64 started_at, ends_at, heap_at;
    gint64 pause; /* the longest in this wake */
} Recording;

static gboolean is_ignored(int number)
{
    /* Under nohup, a hangup is to be survived. */
    struct sigaction action;
    sigaction(number, NULL, &action);
    return number == SIGCHLD || (number == SIGHUP && action.sa_handler == SIG_IGN);
}

/* Returns FALSE if the recording should end. */
static gboolean sleep_until_due(const Recording *recording)
{
    const PmRecordingPlan *plan = recording->plan;
    gint64 until = MIN(recording->schedule.due, recording->ends_at);
    for (;;) {
        struct timespec left = pm_time_left(until);
        siginfo_t signal;
        if (sigtimedwait(&plan->signals, &signal, &left) < 0) {
            if (pm_now() >= until)
                return pm_now() < recording->ends_at;
        } else if (plan->command != 0) {
            if (!pm_command_handle_signal(plan->command, &signal))
                return FALSE;
        } else if (!is_ignored(signal.si_signo)) {
            return FALSE;
        }
    }
}

static gboolean wake(Recording *recording, GError **error)
{
    const PmRecordingPlan *plan = recording->plan;
    gboolean with_heap = pm_now() >= recording->heap_at;
    if (with_heap)
        recording->heap_at = pm_now() + HEAP_EVERY;
    recording->pause = 0;
    const GArray *pids = pm_roster_pids(recording->roster);
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GError) problem = NULL;
        PmCapture *capture =
            pm_roster_capture(recording->roster, g_array_index(pids, int, i), with_heap, &problem);
        if (!capture && !pm_error_is(problem, PM_ERROR_GONE)) {
            recording->totals->missed++;
            pm_log_once("%s", problem->message);
        }
        if (!capture)
            continue;
        capture->period = recording->schedule.period;
        recording->pause = MAX(recording->pause, capture->pause);
        recording->totals->elapsed = pm_now() - recording->started_at;
        pm_recording_totals_add(recording->totals, capture);
        if (!plan->take(capture, recording->totals, plan->data, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean run(Recording *recording, GError **error)
{
    const PmRecordingPlan *plan = recording->plan;
    g_autoptr(GRand) random = g_rand_new();
    gint64 own_before = pm_cpu_time(RUSAGE_SELF);
    for (;;) {
        gint64 period = pm_budget_period(&recording->budget, plan->period, 1);
        pm_schedule_advance(&recording->schedule, random, period, pm_now());
        if (!sleep_until_due(recording) || !pm_roster_update(recording->roster))
            return TRUE;
        /* Children that end within a wake are GDBs; the others are the command's. */
        gint64 children_before = pm_cpu_time(RUSAGE_CHILDREN);
        if (!wake(recording, error))
            return FALSE;
        gint64 own = pm_cpu_time(RUSAGE_SELF);
        gint64 cpu = own - own_before + pm_cpu_time(RUSAGE_CHILDREN) - children_before;
        pm_budget_charge_wake(&recording->budget, MAX(cpu, recording->pause), pm_now());
        own_before = own;
    }
}

gboolean pm_record(const PmRecordingPlan *plan, PmRecordingTotals *totals, GError **error)
{
    pm_scheduling_prefer_prompt_wakes();
    g_autoptr(PmSampler) sampler = pm_sampler_create(plan->settings, plan->pool);
    g_autoptr(PmRoster) roster = pm_roster_create(sampler, plan->scope, plan->command);
    gint64 now = pm_now();
    Recording recording = {plan, totals, roster, .started_at = now,
                           .ends_at = plan->duration > 0 ? now + plan->duration : PM_NEVER};
    pm_budget_init(&recording.budget, plan->max_overhead,
                   plan->settings->engine == PM_ENGINE_NATIVE, now);
    gboolean recorded = run(&recording, error);
    totals->elapsed = pm_now() - now;
    totals->missed += recording.schedule.missed;
    return recorded && (totals->captures > 0 || totals->missed == 0 || plan->command != 0 ||
                        pm_fail(error, PM_ERROR_FAILED, "every capture failed"));
}
