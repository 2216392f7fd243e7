#include "sampler/recording.h"

#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "capture/scheduling.h"
#include "sampler/gaps.h"
#include "sampler/schedule.h"
#include "sampler/spans.h"

/* Heap figures change slowly, and reading them can take far longer than the stacks do. */
#define HEAP_EVERY (5 * PM_SECOND)
#define WATCH_EVERY (100 * PM_MILLISECOND)

/* Captures wait for deferred names until the end, or for this long, or until they are this large.
 */
#define MOST_HOLDING (60 * PM_SECOND)
enum { MAX_HELD_SAMPLES = 1 << 19 };

typedef struct {
    const PmRecordingPlan *plan;
    PmRecordingTotals *totals;
    PmTargetSet *target_set;
    PmSpans *spans;
    GPtrArray *held; /* PmCapture */
    guint held_samples;
    gint64 handed_over_at;
    PmBudget budget;
    PmSampler *sampler;
    PmGaps gaps;
    gint64 started_at, ends_at, heap_at, watch_at;
    gint64 pause; /* the longest in this wake */
    PmCommandRun run;
    gboolean has_ended, was_signalled; /* the command */
} Recording;

static gboolean is_ignored(int number)
{
    /* Under nohup, a hangup is to be survived. */
    struct sigaction action;
    sigaction(number, NULL, &action);
    return number == SIGCHLD || (number == SIGHUP && action.sa_handler == SIG_IGN);
}

/* Returns FALSE if the recording should end. */
static gboolean sleep_until(Recording *recording, gint64 due)
{
    const PmRecordingPlan *plan = recording->plan;
    gint64 until = MIN(due, recording->ends_at);
    for (;;) {
        if (plan->watch && pm_now() >= recording->watch_at) {
            recording->watch_at = pm_now() + WATCH_EVERY;
            if (!plan->watch(plan->data))
                return FALSE;
        }
        struct timespec left = pm_time_left(plan->watch ? MIN(until, recording->watch_at) : until);
        siginfo_t signal;
        if (sigtimedwait(&plan->signals, &signal, &left) < 0) {
            if (pm_now() >= until)
                return pm_now() < recording->ends_at;
        } else if (plan->command != 0) {
            recording->was_signalled |= signal.si_signo != SIGCHLD && signal.si_signo != SIGUSR1 &&
                                        signal.si_signo != SIGUSR2;
            recording->has_ended =
                !pm_command_handle_signal(plan->command, &signal, &recording->run.cpu_time);
            if (recording->has_ended)
                return FALSE;
        } else if (!is_ignored(signal.si_signo)) {
            return FALSE;
        }
    }
}

static void hold(Recording *recording, GPtrArray *complete)
{
    for (guint i = 0; i < complete->len; i++)
        recording->held_samples += ((const PmCapture *)complete->pdata[i])->samples->len;
    g_ptr_array_extend_and_steal(recording->held, complete);
}

static gboolean keeps_holding(const Recording *recording)
{
    return !recording->plan->watch &&
           pm_deferred_names_are_pending(pm_sampler_deferred_names(recording->sampler)) &&
           pm_now() - recording->handed_over_at < MOST_HOLDING &&
           recording->held_samples < MAX_HELD_SAMPLES;
}

static gboolean hand_over(Recording *recording, GError **error)
{
    GPtrArray *held = recording->held;
    const PmRecordingPlan *plan = recording->plan;
    if (held->len == 0)
        return TRUE;
    for (guint i = 0; i < held->len; i++)
        pm_deferred_names_apply(pm_sampler_deferred_names(recording->sampler), held->pdata[i]);
    gboolean is_taken = plan->take(held, plan->data, error);
    g_ptr_array_set_size(held, 0);
    recording->held_samples = 0;
    recording->handed_over_at = pm_now();
    return is_taken;
}

static gboolean wake(Recording *recording, const GArray *pids, GError **error)
{
    const PmRecordingPlan *plan = recording->plan;
    gboolean with_heap = pm_now() >= recording->heap_at;
    if (with_heap)
        recording->heap_at = pm_now() + HEAP_EVERY;
    recording->pause = 0;
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GError) problem = NULL;
        PmCapture *capture = pm_target_set_capture(
            recording->target_set, g_array_index(pids, int, i), with_heap, &problem);
        if (!capture && !pm_error_is(problem, PM_ERROR_GONE)) {
            recording->totals->missed++;
            pm_log_once("%s", problem->message);
        }
        if (!capture)
            continue;
        capture->period = recording->gaps.stands_for;
        recording->pause = MAX(recording->pause, capture->pause);
        pm_recording_totals_add(recording->totals, capture);
        pm_spans_add(recording->spans, capture);
    }
    if (plan->command == 0 && !plan->watch)
        pm_progress_show("Recording: %.0f s, %lu capture%s. Ctrl-C ends it.",
                         (double)(pm_now() - recording->started_at) / PM_SECOND,
                         recording->totals->captures, pm_plural(recording->totals->captures));
    hold(recording, pm_spans_collect(recording->spans));
    return keeps_holding(recording) || hand_over(recording, error);
}

static gint64 next_period(Recording *recording)
{
    const PmRecordingPlan *plan = recording->plan;
    gint64 period = pm_budget_period(&recording->budget, plan->period);
    const double idle = 0.01, busy = 0.8;
    double cores = pm_spans_cores(recording->spans);
    gint64 wanted = pm_spans_have_tagged_requests(recording->spans) ? 0
                    : cores > idle && cores < busy ? (gint64)(cores * (double)plan->period)
                                                   : period;
    if (plan->least_period == 0 || wanted >= period)
        return period;
    return CLAMP(pm_budget_least_period(&recording->budget), MAX(wanted, plan->least_period),
                 period);
}

static gboolean run(Recording *recording, GError **error)
{
    PmGaps *gaps = &recording->gaps;
    for (gint64 own_before = pm_sampler_cpu_time(recording->sampler);;) {
        if (!sleep_until(recording, pm_gaps_draw(gaps, next_period(recording))))
            return TRUE;
        /* Children that end within a wake are GDBs and tracers; the others are the command's. */
        gint64 children_before = pm_cpu_time(RUSAGE_CHILDREN);
        if (!pm_target_set_await_instant(recording->target_set, &gaps->delay, error))
            return FALSE;
        const GArray *pids = pm_target_set_update(recording->target_set);
        if (!pids)
            return TRUE;
        if (!wake(recording, pids, error))
            return FALSE;
        gint64 own = pm_sampler_cpu_time(recording->sampler), now = pm_now();
        gint64 cpu = own - own_before + pm_cpu_time(RUSAGE_CHILDREN) - children_before;
        pm_budget_charge_wake(&recording->budget, MAX(cpu, recording->pause), now);
        own_before = own;
        pm_gaps_note_wake(gaps);
    }
}

gboolean pm_record(const PmRecordingPlan *plan, PmRecordingTotals *totals, GError **error)
{
    pm_scheduling_prefer_prompt_wakes();
    g_autoptr(PmSampler) sampler = pm_sampler_create(plan->settings, plan->pool);
    pm_sampler_defer_names(sampler);
    g_autoptr(GPtrArray) held = pm_capture_list_create();
    g_autoptr(PmTargetSet) target_set = pm_target_set_create(sampler, plan->scope, plan->command);
    g_autoptr(PmSpans) spans = pm_spans_create(target_set, plan->command, plan->pool);
    gint64 now = pm_now();
    Recording recording = {plan,
                           totals,
                           target_set,
                           spans,
                           held,
                           .handed_over_at = now,
                           .sampler = sampler,
                           .started_at = now,
                           .ends_at = plan->duration > 0 ? now + plan->duration : PM_NEVER};
    pm_budget_init(&recording.budget, plan->max_overhead,
                   plan->settings->engine == PM_ENGINE_NATIVE, now);
    pm_gaps_init(&recording.gaps, pm_sampler_tracer(sampler));
    gboolean recorded = run(&recording, error);
    totals->elapsed += recording.run.elapsed = pm_now() - now;
    totals->is_whole_run = recording.has_ended && !recording.was_signalled &&
                           pm_command_add_own_time(plan->command, &recording.run.cpu_time);
    /* What was taken before a failure is still handed over. */
    hold(&recording, pm_spans_finish(spans, totals->is_whole_run ? &recording.run : NULL));
    recorded = hand_over(&recording, recorded ? error : NULL) && recorded;
    totals->missed += recording.gaps.missed;
    pm_gaps_deinit(&recording.gaps);
    return recorded && (totals->captures > 0 || totals->missed == 0 || plan->command != 0 ||
                        pm_fail(error, PM_ERROR_FAILED, "every capture failed"));
}
