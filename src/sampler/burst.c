#include "sampler/burst.h"

#include "base/clock.h"
#include "capture/scheduling.h"
#include "sampler/gaps.h"

#include <sys/resource.h>

/* Returns FALSE if one of the signals came. */
static gboolean sleep_until(gint64 due, const sigset_t *ends)
{
    struct timespec left = pm_time_left(due);
    int number = sigtimedwait(ends, NULL, &left);
    return number < 0 || raise(number) != 0;
}

static void add_running(PmCapture *capture, const PmCapture *instant)
{
    for (guint i = 0; i < instant->samples->len; i++)
        if (g_array_index(instant->samples, PmSample, i).state == PM_STATE_RUNNING)
            g_array_append_val(capture->samples, g_array_index(instant->samples, PmSample, i));
    capture->instants++;
    capture->pause = MAX(capture->pause, instant->pause);
}

/* With the tracers that have ended. */
static gint64 cpu_time(const PmSampler *sampler)
{
    return pm_sampler_cpu_time(sampler) + pm_cpu_time(RUSAGE_CHILDREN);
}

gint64 pm_burst_run(PmSampler *sampler, PmTarget *target, const PmBurstPlan *plan,
                    PmCapture *capture, gint64 *stopped)
{
    pm_scheduling_prefer_prompt_wakes();
    pm_target_begin_burst(target, pm_sampler_deferred_names(sampler));
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, target);
    g_auto(PmGaps) gaps;
    pm_gaps_init(&gaps, pm_sampler_tracer(sampler));
    gint64 cpu_before = cpu_time(sampler), ends_at = pm_now() + plan->most_time, cost = 0;
    *stopped = 0;
    for (guint i = 0; i < plan->instants && cost < plan->most_cost; i++) {
        gint64 due = pm_gaps_draw(&gaps, plan->period);
        if (due > ends_at || !sleep_until(due, &plan->ends) ||
            !pm_sampler_await_instant(sampler, alone, &gaps.delay, NULL))
            break;
        g_autoptr(PmCapture) instant = pm_target_capture(target, FALSE, NULL);
        if (!instant)
            break;
        add_running(capture, instant);
        *stopped += instant->pause;
        cost = MAX(cpu_time(sampler) - cpu_before, *stopped);
        pm_gaps_note_wake(&gaps);
    }
    return cost;
}
