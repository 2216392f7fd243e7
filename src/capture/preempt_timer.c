#include "capture/preempt_timer.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/run_state.h"
#include "capture/scheduling.h"

#include <sched.h>

/*
 * How long before the instant the tracer wakes: enough for an idle virtual CPU to start, and to
 * read a thread's files with cold caches. A fixed time would resonate with requests of that period.
 */
enum { LEAST_LEAD_US = 60, MOST_LEAD_US = 180 };
#define REHEARSAL_TIME (30 * PM_MICROSECOND)

enum { MAX_CANDIDATES = 256, CROWD_A_CPU = 2, CROWD_RECHECK = 16 };
#define ACTIVE_CPU_TIME (20 * PM_MICROSECOND)

typedef struct {
    PmPass *pass;
    PmThread *thread;
    guint cpu; /* on which it is expected */
} Candidate;

/* A job outlives its tracer, which ends whenever a thread is left attached. */
typedef struct {
    GArray *candidates; /* those that are left, the busiest first */
    GArray *crowd;      /* all of them, if many take turns at the CPUs; else NULL */
    guint cpu_count, draws;
    PmPreemptDelay *delay;
    GRand *random;
} Job;

static int compare_use(const void *a, const void *b)
{
    return PM_COMPARE(((const Candidate *)b)->thread->recent_cpu_time,
                      ((const Candidate *)a)->thread->recent_cpu_time);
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
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        PmThread *thread = candidate->thread;
        int task_dir = candidate->pass->process->task_dir;
        char text[2048];
        PmStat stat;
        /* A crowd is searched on each of its CPUs, so it need not be known who is where. */
        if ((thread->passes_in_crowd == 0 || (thread->passes_in_crowd + i) % CROWD_RECHECK == 0) &&
            pm_thread_run_count(thread, task_dir) != thread->asleep_at_run &&
            pm_thread_reread(thread, task_dir, PM_THREAD_STAT, text, sizeof text) &&
            pm_stat_parse(text, &stat))
            thread->run.cpu = stat.cpu;
        candidate->cpu = (guint)thread->run.cpu;
        CPU_SET(candidate->cpu, &cpus);
    }
    job->cpu_count = (guint)CPU_COUNT(&cpus);
    guint crowded = CROWD_A_CPU * job->cpu_count;
    if (candidates->len > crowded &&
        g_array_index(candidates, Candidate, crowded).thread->recent_cpu_time > ACTIVE_CPU_TIME)
        job->crowd = g_array_copy(candidates);
    for (guint i = 0; i < candidates->len; i++) {
        PmThread *thread = g_array_index(candidates, Candidate, i).thread;
        thread->passes_in_crowd = job->crowd ? thread->passes_in_crowd + 1 : 0;
    }
}

static gint64 draw_instant(Job *job)
{
    PmPreemptDelay *delay = job->delay;
    gint64 mean = delay->mean / MAX(job->cpu_count, 1);
    gint64 gap = delay->is_lone ? (gint64)(2 * g_rand_double(job->random) * (double)mean)
                                : pm_exponential_gap(job->random, mean);
    delay->drawn += job->draws++ < MAX(job->cpu_count, 1) ? gap : 0;
    return delay->ended_at = MAX(pm_now(), delay->not_before) + gap;
}

/* From another CPU, with a holder on this one. Fails if either could not have its CPU in time. */
static gboolean hold_from_afar(Job *job, const Candidate *group, guint count, PmHold *hold)
{
    PmCpuHolder *holder = pm_tracer_cpu_holder();
    *hold = (PmHold){.other_cpu = (int)group->cpu};
    if (!holder || !pm_scheduling_avoid(hold->other_cpu))
        return FALSE;
    gint64 instant = draw_instant(job);
    gboolean is_armed = pm_cpu_holder_arm(holder, hold->other_cpu, instant);
    gint64 lead = g_rand_int_range(job->random, LEAST_LEAD_US, MOST_LEAD_US) * PM_MICROSECOND;
    pm_sleep_until(instant - lead);
    hold->own_since = pm_now();
    pm_tracer_set_ticks(TRUE);
    for (guint i = 0; i < count && pm_now() < instant - REHEARSAL_TIME; i++)
        pm_thread_rehearse(group[i].pass, group[i].thread);
    /* Where pmprof may not run, a look from outside is all that there can be. */
    return !is_armed || (hold->other_since = pm_cpu_holder_await(holder)) != 0;
}

static PmHold await_instant(Job *job, const Candidate *group, guint count)
{
    PmHold hold;
    pm_tracer_set_ticks(FALSE);
    /* To get ready on another CPU would displace the holder of a lock, and make a crowd spin. */
    if (!job->crowd && hold_from_afar(job, group, count, &hold))
        return hold;
    pm_tracer_set_ticks(FALSE);
    pm_scheduling_pin(0, (int)group->cpu);
    pm_run_state_calibrate();
    gint64 instant = draw_instant(job);
    pm_sleep_until(instant);
    hold = (PmHold){pm_now()};
    hold.arrival =
        job->crowd && pm_scheduling_cpu() == (int)group->cpu ? pm_run_state_arrival(instant) : 0;
    pm_tracer_set_ticks(TRUE);
    return hold;
}

/* For a thread that has been found running. Returns FALSE if the tracer must end. */
static gboolean copy_running(const Candidate *candidate, PmHold hold)
{
    PmThread *thread = candidate->thread;
    gint64 since = thread->run.is_on_cpu                    ? pm_now()
                   : thread->run.cpu == pm_scheduling_cpu() ? hold.own_since
                                                            : hold.other_since;
    return !pm_thread_needs_copy(thread) || !pm_thread_may_stop(candidate->pass, thread) ||
           pm_thread_copy_stopped(candidate->pass, thread, since) != PM_STOP_END_TRACER;
}

/* Those that are expected on the CPU come first. */
static const Candidate *find_displaced(const GArray *crowd, guint cpu, gint64 arrival)
{
    for (int is_expected = 1; arrival > 0 && is_expected >= 0; is_expected--)
        for (guint i = 0; i < crowd->len; i++) {
            const Candidate *candidate = &g_array_index(crowd, Candidate, i);
            if ((candidate->cpu == cpu) == is_expected && !candidate->thread->is_decided &&
                pm_run_state_left_at(candidate->thread, candidate->pass->process->task_dir,
                                     arrival))
                return candidate;
        }
    return NULL;
}

/*
 * In a crowd, several threads have run within the time that a switch can take, and others start
 * during the search. Those are all at a yield or a wait. So only the one counts that left the CPU
 * exactly when the timer took it.
 */
static gboolean sample_crowd(const Job *job, guint cpu, PmHold hold)
{
    const Candidate *found = find_displaced(job->crowd, cpu, hold.arrival);
    for (guint i = 0; i < job->crowd->len; i++)
        g_array_index(job->crowd, Candidate, i).thread->was_outrun = TRUE;
    if (!found)
        return TRUE;
    PmThread *thread = found->thread;
    thread->was_outrun = thread->was_off_cpu = FALSE;
    pm_thread_decide(found->pass, thread, hold);
    if (thread->state != PM_STATE_RUNNING)
        return TRUE;
    if (thread->run.is_on_cpu || ABS(thread->run.last_ran - hold.arrival) > PM_MICROSECOND ||
        !thread->run.may_stop) {
        thread->state = PM_STATE_QUEUED; /* its place at the instant is lost */
        return TRUE;
    }
    return copy_running(found, hold);
}

/* Returns FALSE if the tracer must end. */
static gboolean sample_cpu(Job *job, const Candidate *group, guint count)
{
    PmHold hold = await_instant(job, group, count);
    if (hold.arrival != 0)
        return sample_crowd(job, group->cpu, hold);
    for (guint i = 0; i < MIN(count, PM_THREADS_A_TIMER) && !pm_tracer_is_orphaned(); i++) {
        PmThread *thread = group[i].thread;
        if (thread->is_decided)
            continue;
        thread->was_outrun = FALSE;
        pm_thread_decide(group[i].pass, thread, hold);
        if (!thread->exists || thread->state != PM_STATE_RUNNING)
            continue;
        gboolean had_the_cpu = !thread->run.is_on_cpu && thread->run.cpu == (int)group->cpu;
        for (guint j = i + 1; had_the_cpu && j < count; j++)
            group[j].thread->was_off_cpu = TRUE;
        if (!copy_running(&group[i], hold))
            return FALSE;
        if (had_the_cpu)
            break;
    }
    return TRUE;
}

/* Takes out those that are expected on the same CPU as the first. */
static guint take_group(GArray *candidates, Candidate *group)
{
    Candidate *all = (Candidate *)candidates->data;
    guint count = 0, kept = 0, cpu = all[0].cpu;
    for (guint i = 0; i < candidates->len; i++)
        *(all[i].cpu == cpu ? &group[count++] : &all[kept++]) = all[i];
    g_array_set_size(candidates, kept);
    return count;
}

static gboolean run(void *data)
{
    Job *job = data;
    pm_scheduling_hold_cpu(TRUE);
    while (job->candidates->len > 0) {
        Candidate group[MAX_CANDIDATES];
        gboolean is_free = sample_cpu(job, group, take_group(job->candidates, group));
        pm_cpu_holder_release(pm_tracer_cpu_holder());
        if (!is_free)
            return FALSE;
    }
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
    if (candidates->len == 0 && !delay->is_lone)
        pm_sleep_until(draw_instant(&job));
    if (candidates->len > 0)
        pm_tracer_start_cpu_holder(tracer);
    gboolean is_done = candidates->len == 0 || pm_tracer_run(tracer, run, &job, error);
    for (guint i = 0; i < count; i++)
        passes[i]->woke_at = pm_now();
    g_clear_pointer(&job.crowd, g_array_unref);
    return is_done;
}
