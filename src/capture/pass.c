#include "capture/pass.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/overdue_stops.h"
#include "capture/run_state.h"
#include "capture/scheduling.h"
#include "capture/signal_guard.h"
#include "capture/stop.h"
#include "proc/memory_reservation.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#define PASS_TIME_LIMIT (10 * PM_SECOND)
#define IDLE_TIME_LIMIT PM_SECOND /* with no thread copied */
#define HOLD_TIME_LIMIT (500 * PM_MICROSECOND)
#define LEAST_RETRY_GAP (50 * PM_MICROSECOND)
#define MOST_RETRY_GAP (5 * PM_MILLISECOND)

/* How long to wait for a sleeper that has woken to sleep again, and for the reverse. */
#define SLEEP_PATIENCE (2 * PM_MILLISECOND)
#define RUN_PATIENCE (20 * PM_MILLISECOND)

/* How long to wait for a queued thread to show that it is in no wait. */
#define QUEUE_PATIENCE (100 * PM_MILLISECOND)

/* The most stack that one pass holds. */
#define PASS_BYTE_LIMIT ((gsize)1 << 30)

enum { MAX_FAILURES = 8, LONG_QUEUE = 8 };

/* A thread that is decided, and not yet copied. */
typedef struct {
    PmThread *thread;
    gint64 since;
    guint failures;
} Pending;

/* A job outlives its tracer, which ends whenever a thread is left attached. */
typedef struct {
    PmPass *pass;
    PmThread **threads;
    guint count, next;
    GArray *pending;
    gint64 started_at, copied_at;
    gint64 held_since; /* the tracer's CPU; 0 once it has given that up for a stop */
    gsize byte_limit;
    cpu_set_t sampled_cpus;
    gint64 busy_since; /* the tracer has not slept since then */
    gboolean denied, refused, lacks_syscall_file;
} Job;

typedef enum { FINISHED, LATER, ASK_AHEAD, END_TRACER } Outcome;

static gboolean is_over(const Job *job)
{
    gint64 now = pm_now();
    return job->denied || job->pass->bytes > job->byte_limit ||
           now > job->started_at + PASS_TIME_LIMIT || now > job->copied_at + IDLE_TIME_LIMIT ||
           pm_tracer_is_orphaned();
}

/* A short pass keeps its CPU. A long one must not take it from the target, but during a stop. */
static void share_cpu(const Job *job)
{
    pm_scheduling_hold_cpu(pm_now() - job->busy_since < HOLD_TIME_LIMIT);
}

static Outcome copy_resting(Job *job, Pending *pending)
{
    if (pm_thread_copy_resting(job->pass, pending->thread))
        return FINISHED;
    if (errno == ENOENT && faccessat(AT_FDCWD, "/proc/thread-self/syscall", F_OK, 0) != 0) {
        job->lacks_syscall_file = TRUE;
        return FINISHED;
    }
    /* A thread that is exiting is refused as well, but not for long. */
    if (errno == EACCES || errno == EPERM)
        job->denied |= ++pending->failures == MAX_FAILURES;
    return LATER;
}

static Outcome copy_stopped(Job *job, Pending *pending)
{
    if (pending->failures++ == MAX_FAILURES) {
        job->refused = TRUE;
        return FINISHED;
    }
    pm_scheduling_hold_cpu(TRUE);
    PmStopResult result = pm_thread_copy_stopped(job->pass, pending->thread, pm_now());
    job->held_since = 0;
    return result == PM_STOP_DONE ? FINISHED : result == PM_STOP_REFUSED ? LATER : END_TRACER;
}

/* The stack should be one of the state that was decided. A queued thread's may be of either. */
static Outcome try_thread(Job *job, Pending *pending)
{
    PmThread *thread = pending->thread;
    gint64 waited = pm_now() - pending->since;
    if (!pm_run_state_is_ready(thread->run.state)) {
        if (thread->state == PM_STATE_RUNNING && thread->run.state != PM_STATE_STOPPED) {
            if (waited < RUN_PATIENCE || !job->pass->is_lone)
                return waited < RUN_PATIENCE ? LATER : FINISHED;
            /* A capture that stands alone is of more use with a later stack than with none. */
            thread->state = thread->run.state;
        }
        /* There /proc shows no call of a thread that job control has stopped, and it cannot run. */
        gboolean hides_call = pm_arch.restarts_before_stop && thread->run.state == PM_STATE_STOPPED;
        return hides_call && pending->failures == 0 ? copy_stopped(job, pending)
                                                    : copy_resting(job, pending);
    }
    if (pm_now() < thread->spared_until)
        return FINISHED;
    if (thread->run.state == PM_STATE_QUEUED && waited > QUEUE_PATIENCE)
        pm_run_state_allow_late_stop(thread);
    if ((!pm_run_state_is_ready(thread->state) && waited < SLEEP_PATIENCE) ||
        !pm_thread_may_stop(job->pass, thread))
        return LATER;
    if (!thread->run.is_on_cpu && job->pending->len >= LONG_QUEUE && !job->pass->has_leak_checker &&
        !pm_signal_guard_is_addressee(job->pass->process, thread))
        return ASK_AHEAD;
    return copy_stopped(job, pending);
}

static Outcome retry_thread(Job *job, Pending *pending)
{
    PmThread *thread = pending->thread;
    const PmProcess *process = job->pass->process;
    if (!pm_thread_needs_copy(thread))
        return FINISHED;
    if (job->pass->is_copy_overdue)
        pm_await_mmap_lock(process);
    guint64 run_count = pm_thread_run_count(thread, process->task_dir);
    if (!pm_run_state_read(thread, process->task_dir, run_count, (PmHold){job->held_since}))
        return FINISHED;
    return try_thread(job, pending);
}

/*
 * In a long queue for the CPUs, each stop would wait for half a round, and a pass for minutes. So
 * stops are requested ahead. Each thread still stops only when its own turn comes, and is let go
 * at once. Returns FALSE if the tracer must end.
 */
static gboolean copy_in_turn(Job *job, PmThread **threads, guint count)
{
    int tids[PM_MAX_ASKED];
    guint asked = 0;
    for (guint i = 0; i < count; i++) {
        PmThread *thread = threads[i];
        if (pm_thread_run_count(thread, job->pass->process->task_dir) != thread->run.run_count ||
            !pm_stop_ask(thread->tid))
            continue;
        threads[asked] = thread;
        tids[asked++] = thread->tid;
    }
    gint64 asked_at = pm_now();
    for (siginfo_t event; asked > 0 && pm_stop_await_any(pm_now() + IDLE_TIME_LIMIT, &event);) {
        guint i = 0;
        while (i < asked && tids[i] != event.si_pid)
            i++;
        if (i == asked || pm_tracer_is_orphaned() ||
            (!pm_thread_copy_at_event(job->pass, threads[i], &event) && !pm_stop_reap(&event)))
            break;
        threads[i] = threads[--asked];
        tids[i] = tids[asked];
        job->copied_at = pm_now();
    }
    pm_tracer_note_wait(asked_at);
    pm_overdue_stops_give_up(tids, asked);
    return asked == 0;
}

static gboolean retry_all(Job *job)
{
    PmThread *ahead[PM_MAX_ASKED];
    guint count = 0;
    for (guint i = job->pending->len; i-- > 0 && count < PM_MAX_ASKED && !is_over(job);) {
        Pending *pending = &g_array_index(job->pending, Pending, i);
        share_cpu(job);
        Outcome outcome = retry_thread(job, pending);
        if (outcome == END_TRACER)
            return FALSE;
        if (outcome == ASK_AHEAD)
            ahead[count++] = pending->thread;
        if (outcome == FINISHED) {
            g_array_remove_index_fast(job->pending, i);
            job->copied_at = pm_now();
        }
    }
    if (count == 0)
        return TRUE;
    pm_scheduling_hold_cpu(TRUE);
    return copy_in_turn(job, ahead, count);
}

/* A second thread that is found on one CPU has it only because the first was stopped. */
static void decide(Job *job, PmThread *thread)
{
    pm_thread_decide(job->pass, thread, (PmHold){job->held_since});
    if (thread->state != PM_STATE_RUNNING)
        return;
    if (CPU_ISSET(thread->run.cpu, &job->sampled_cpus))
        thread->state = PM_STATE_QUEUED;
    CPU_SET(thread->run.cpu, &job->sampled_cpus);
}

/* A later stop, of it or of a sibling, must know what it waits in. */
static gboolean has_unknown_wait(const PmThread *thread)
{
    return pm_thread_is_skipped(thread) && thread->exists && !thread->is_kernel_worker &&
           thread->asleep_at_run == 0 && !pm_run_state_is_ready(thread->run.state);
}

static gboolean needs_work(const PmThread *thread)
{
    return !thread->is_decided || pm_thread_needs_copy(thread) || has_unknown_wait(thread);
}

static gboolean begin_thread(Job *job, PmThread *thread)
{
    share_cpu(job);
    gboolean is_fresh = !thread->is_decided;
    if (is_fresh)
        decide(job, thread);

    if (has_unknown_wait(thread))
        pm_thread_note_resting(job->pass, thread);
    if (!pm_thread_needs_copy(thread) || job->denied || job->pass->bytes > job->byte_limit)
        return TRUE;
    g_array_append_val(job->pending, ((Pending){thread, pm_now()}));
    /* To wait for a queued thread now would delay the looks at the others. */
    if (!is_fresh || thread->state == PM_STATE_QUEUED)
        return TRUE;
    guint last = job->pending->len - 1;
    Outcome outcome = try_thread(job, &g_array_index(job->pending, Pending, last));
    if (outcome == FINISHED)
        g_array_set_size(job->pending, last);
    job->copied_at = pm_now();
    return outcome != END_TRACER;
}

static gboolean run(void *data)
{
    Job *job = data;
    job->busy_since = pm_now();
    /* The first thread comes last, when it is known which of the others its stop endangers. */
    while (job->next < job->count) {
        PmThread *thread = job->threads[++job->next % job->count];
        if (!needs_work(thread))
            continue;
        if (pm_tracer_is_orphaned())
            break;
        if (!begin_thread(job, thread))
            return FALSE;
    }
    for (gint64 gap = LEAST_RETRY_GAP;; gap = MIN(gap + gap / 2, MOST_RETRY_GAP)) {
        if (!retry_all(job))
            return FALSE;
        if (job->pending->len == 0 || is_over(job))
            return TRUE;
        gint64 before = pm_now();
        pm_sleep(gap);
        job->held_since = job->busy_since = pm_now();
        pm_tracer_note_wait(before);
    }
}

gboolean pm_pass_run(PmTracer *tracer, PmPass *pass, PmThread **threads, guint count,
                     GError **error)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Pending));
    guint64 memory = pm_recently_reservable_bytes();
    gint64 now = pm_now();
    Job job = {pass, threads, count,         .pending = pending,
               now,  now,     pass->woke_at, CLAMP(memory, PM_BASE_MEMORY / 2, PASS_BYTE_LIMIT)};
    pm_stagers_begin_pass(pass->stagers, pass->maps);
    gboolean has_work = FALSE;
    for (guint i = 0; i < count; i++)
        has_work |= needs_work(threads[i]);
    if (has_work && !pm_tracer_run(tracer, run, &job, error))
        return FALSE;
    for (guint i = 0; i < count; i++)
        if (!threads[i]->copied && (threads[i]->stack || pm_thread_is_skipped(threads[i])))
            pm_stagers_renew(pass->stagers, threads[i]);
    if (pass->bytes > job.byte_limit && job.byte_limit < PASS_BYTE_LIMIT)
        pm_log_once(PM_NO_HEADROOM " for all stacks of process %d, so some are incomplete",
                    pass->process->pid);
    if (job.lacks_syscall_file)
        pm_log_once("/proc has no 'syscall' files here, as under gVisor, so sleeping threads have "
                    "no stacks: "
                    "pmprof does not wake them.\nFix: for those stacks, give --engine attach, "
                    "which the process can notice.");
    if (job.denied)
        return pm_process_explain_refusal(pass->process, error);
    return (!job.refused || pm_process_check_untraced(pass->process, error)) &&
           pm_process_check(pass->process, error);
}
