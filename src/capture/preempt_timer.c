#include "capture/preempt_timer.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/run_state.h"
#include "capture/scheduling.h"

#include <errno.h>

enum { MAX_CANDIDATES = 256 };

typedef struct {
    PmPass *pass;
    PmThread *thread;
    guint cpu; /* on which it is expected */
} Candidate;

/* A job outlives its tracer, which ends whenever a thread is left attached. */
typedef struct {
    GArray *candidates; /* by CPU, and then the busiest first */
    guint next, cpu_count;
    PmPreemptDelay *delay;
    GRand *random;
} Job;

static int compare_use(const void *a, const void *b)
{
    return PM_COMPARE(((const Candidate *)b)->thread->recent_cpu_time,
                      ((const Candidate *)a)->thread->recent_cpu_time);
}

static int compare_cpus(const void *a, const void *b)
{
    return PM_COMPARE(((const Candidate *)a)->cpu, ((const Candidate *)b)->cpu);
}

static void list_candidates(Job *job, PmPass **passes, guint count)
{
    GArray *candidates = job->candidates;
    for (guint i = 0; i < count; i++)
        for (guint j = 0; j < passes[i]->threads->len; j++)
            if (((PmThread *)passes[i]->threads->pdata[j])->recent_cpu_time > 0)
                g_array_append_val(candidates,
                                   ((Candidate){passes[i], passes[i]->threads->pdata[j]}));
    g_array_sort(candidates, compare_use);
    g_array_set_size(candidates, MIN(candidates->len, MAX_CANDIDATES));
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        PmThread *thread = candidate->thread;
        int task_dir = candidate->pass->process->task_dir;
        PmStat stat;
        if (pm_thread_run_count(thread, task_dir) != thread->asleep_at_run &&
            pm_stat_of_thread(task_dir, thread->tid, &stat))
            thread->run.cpu = stat.cpu;
        candidate->cpu = (guint)thread->run.cpu;
    }
    g_array_sort(candidates, compare_cpus); /* it is stable */
    const Candidate *all = (const Candidate *)candidates->data;
    for (guint i = 0; i < candidates->len; i++)
        job->cpu_count += i == 0 || all[i].cpu != all[i - 1].cpu;
}

static gint64 draw_delay(Job *job)
{
    gint64 mean = job->delay->mean / MAX(job->cpu_count, 1);
    gint64 delay = job->delay->is_lone ? (gint64)(2 * g_rand_double(job->random) * (double)mean)
                                       : pm_exponential_gap(job->random, mean);
    job->delay->drawn += delay;
    return delay;
}

static void sleep_for(gint64 delay)
{
    struct timespec until = pm_timespec(pm_now() + delay);
    pm_tracer_set_ticks(FALSE);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR &&
           !pm_tracer_is_orphaned())
        continue;
}

/* Returns FALSE if the tracer must end. */
static gboolean sample_cpu(Job *job, const Candidate *group, guint count)
{
    gint64 delay = draw_delay(job);
    gboolean is_there = pm_scheduling_pin(0, (int)group->cpu);
    pm_run_state_calibrate();
    sleep_for(delay);
    gint64 woke_at = pm_now();
    pm_tracer_set_ticks(TRUE);
    for (guint i = 0; i < MIN(count, PM_THREADS_A_TIMER) && !pm_tracer_is_orphaned(); i++) {
        PmThread *thread = group[i].thread;
        pm_thread_decide(group[i].pass, thread, woke_at);
        if (!thread->exists || thread->state != PM_STATE_RUNNING)
            continue;
        gboolean is_displaced = is_there && thread->run.cpu == (int)group->cpu;
        for (guint j = i + 1; is_displaced && j < count; j++)
            group[j].thread->was_off_cpu = TRUE;
        if (pm_thread_needs_copy(thread) && pm_thread_may_stop(group[i].pass, thread) &&
            pm_thread_copy_stopped(group[i].pass, thread, is_displaced ? woke_at : pm_now()) ==
                PM_STOP_END_TRACER)
            return FALSE;
        if (is_displaced)
            break;
    }
    return TRUE;
}

static gboolean run(void *data)
{
    Job *job = data;
    const Candidate *all = (const Candidate *)job->candidates->data;
    pm_scheduling_hold_cpu(TRUE);
    while (job->next < job->candidates->len) {
        guint first = job->next;
        while (job->next < job->candidates->len && all[job->next].cpu == all[first].cpu)
            job->next++;
        if (!sample_cpu(job, all + first, job->next - first))
            return FALSE;
    }
    pm_scheduling_hold_cpu(FALSE);
    return TRUE;
}

gboolean pm_preempt_timer_run(PmTracer *tracer, PmPass **passes, guint count, PmPreemptDelay *delay,
                              GError **error)
{
    static GRand *random;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    Job job = {candidates, .delay = delay, .random = random = random ?: g_rand_new()};
    delay->drawn = 0;
    list_candidates(&job, passes, count);
    if (candidates->len == 0)
        pm_sleep(delay->is_lone ? 0 : draw_delay(&job));
    gboolean is_done = candidates->len == 0 || pm_tracer_run(tracer, run, &job, error);
    for (guint i = 0; i < count; i++)
        passes[i]->woke_at = pm_now();
    return is_done;
}
