#include "capture/pass.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/copier.h"
#include "capture/scheduling.h"
#include "capture/stop.h"
#include "proc/refusal.h"

#include <errno.h>
#include <sched.h>

/* A runnable thread stops only once it gets a CPU, which a quota or a crowd can delay. */
#define STOP_TIME_LIMIT PM_SECOND
#define PASS_TIME_LIMIT (10 * PM_SECOND)
#define RETRY_PAUSE (200 * PM_MICROSECOND)
#define SPARED_CPU_TIME PM_MILLISECOND

/* A stop that takes this long shows that threads are queueing for the CPUs. */
#define CROWDED_STOP (2 * PM_MILLISECOND)
enum { LONG_QUEUE = 32, MAX_ASKED = 256 };

/* The most stack that one pass holds. */
#define PASS_BYTE_LIMIT ((gsize)1 << 30)

/* Threads that run for this share of the time are sampled from an ambush: see ambush.h. */
#define BUSY_SHARE 0.05

/* After QUIET_TRIES, a thread evidently wakes so often that a stop costs it nothing. */
enum { QUIET_TRIES = 4, MAX_TRIES = 8, MAX_AMBUSHES = 32 };

/* A thread that is put off until after the others. */
typedef struct {
    PmThread *thread;
    int cpu; /* for its ambush; -1 for none */
} Later;

/* A pass outlives the tracer's thread, which ends whenever a stop is abandoned. */
typedef struct {
    PmAmbush *ambush;
    const PmProcess *process;
    const PmMaps *maps;
    PmTagReader *tags;
    PmThread **threads;
    guint count, next;
    GArray *busy, *queued; /* Later */
    gboolean is_crowded;
    guint tries;                          /* of the present thread */
    gboolean seen_resting;                /* likewise */
    gint64 spared_since, spared_cpu_time; /* likewise: see spare_transfer */

    gint64 deadline;
    gsize bytes;
    gboolean denied, refused;
} Pass;

typedef enum { FINISHED, AGAIN, AGAIN_ON_NEW_TRACER } Outcome;

static Outcome copy_resting(Pass *pass, PmThread *thread, guint64 run_count)
{
    int task_dir = pass->process->task_dir;
    if (!pm_thread_read_resting_registers(thread, task_dir)) {
        /* A thread that is exiting is refused as well, but not for long. */
        pass->denied |= (errno == EACCES || errno == EPERM) && pass->tries == QUIET_TRIES;
        return AGAIN;
    }
    pass->seen_resting = TRUE;
    pm_thread_read_kernel_stack(thread, task_dir);
    PmCopier copier = {pass->process, pass->maps, thread};
    pm_copier_stage(&copier, thread->registers.value[pm_arch.sp], 0);
    pm_tag_reader_stage_resting(pass->tags, thread);
    if (run_count == 0 || pm_thread_run_count(thread, task_dir) != run_count)
        return AGAIN;
    pm_copier_commit(&copier);
    pm_tag_reader_commit(pass->tags, thread);
    thread->asleep_at_run = run_count;
    return FINISHED;
}

/* What is taken during one stop. */
typedef struct {
    PmCopier copier;
    PmTagReader *tags;
} Visit;

static void visit_stopped(const PmRegisters *registers, guint64 thread_pointer, void *data)
{
    Visit *visit = data;
    PmCopier *copier = &visit->copier;
    copier->thread->registers = *registers;
    pm_copier_stage(copier, registers->value[pm_arch.sp], thread_pointer);
    pm_tag_reader_stage(visit->tags, thread_pointer);
}

/* Returns whether the stop gave a copy. */
static gboolean settle_stop(const Visit *visit, PmStopResult result)
{
    const PmCopier *copier = &visit->copier;
    if (result == PM_STOP_REFUSED || result == PM_STOP_ABANDONED)
        return FALSE;
    g_clear_pointer(&copier->thread->kernel_stack, g_strfreev);
    if (result == PM_STOP_DONE_WAITING)
        copier->thread->state = PM_STATE_SLEEPING;
    pm_copier_commit(copier);
    pm_tag_reader_commit(visit->tags, copier->thread);
    return TRUE;
}

static gboolean may_stop_more(const Pass *pass)
{
    return pm_now() < pass->deadline && pass->bytes <= PASS_BYTE_LIMIT;
}

static Outcome copy_running(Pass *pass, PmThread *thread, int last_cpu)
{
    gint64 now = pm_now(), pause;
    if (!may_stop_more(pass))
        return FINISHED;
    Visit visit = {{pass->process, pass->maps, thread}, pass->tags};
    PmStopRequest request = {
        .tid = thread->tid,
        .task_dir = pass->process->task_dir,
        .is_elsewhere = last_cpu != sched_getcpu(),
        .ambush = pass->ambush,
        .deadline = now + STOP_TIME_LIMIT,
        .visit = visit_stopped,
        .data = &visit,
    };
    pm_scheduling_hold_cpu(TRUE);
    PmStopResult result = pm_stop_thread(&request, &pause);
    pm_scheduling_hold_cpu(FALSE);
    thread->pause += pause;
    pass->is_crowded |= pm_now() - now > CROWDED_STOP;
    if (settle_stop(&visit, result))
        return FINISHED;
    if (result == PM_STOP_ABANDONED) {
        pass->tries = pm_now() >= request.deadline ? MAX_TRIES : pass->tries;
        return AGAIN_ON_NEW_TRACER;
    }
    pass->refused |= pass->tries == MAX_TRIES;
    pm_sleep(RETRY_PAUSE);
    return AGAIN;
}

/* Busy threads are chosen by their past alone: the present state would bias what follows. */
static gboolean put_off(Pass *pass, PmThread *thread, const PmStat *stat)
{
    if (pass->next == pass->count || pass->tries > 1 || thread->rested_in_transfer)
        return FALSE;
    Later later = {thread, stat->cpu};
    if (pass->busy->len < MAX_AMBUSHES && !stat->is_real_time &&
        pm_thread_cpu_share(thread, stat) >= BUSY_SHARE)
        g_array_append_val(pass->busy, later);
    else if (pass->is_crowded && thread->state == PM_STATE_RUNNING)
        g_array_append_val(pass->queued, later);
    else
        return FALSE;
    return TRUE;
}

/*
 * A long write to a pipe or a socket runs and sleeps by turns, and a stop would make it a short
 * one. So a thread that was last seen in one gets time to show whether it still is. Time in a queue
 * for the CPUs shows nothing, and a stop would have had to wait for that too.
 */
static Outcome spare_transfer(Pass *pass, PmThread *thread, const PmStat *stat, guint64 run_count)
{
    if (thread->state != PM_STATE_RUNNING)
        return copy_resting(pass, thread, run_count);
    if (pass->spared_since == 0) {
        pass->spared_since = pm_now();
        pass->spared_cpu_time = thread->cpu_time;
    }
    if (pass->tries == MAX_TRIES && thread->cpu_time != 0 &&
        thread->cpu_time - pass->spared_cpu_time < SPARED_CPU_TIME) {
        if (pm_now() > MIN(pass->spared_since + STOP_TIME_LIMIT, pass->deadline))
            return FINISHED;
        pass->tries = QUIET_TRIES;
    }
    if (pass->tries < MAX_TRIES || pass->seen_resting) {
        pm_sleep(RETRY_PAUSE);
        return AGAIN;
    }
    thread->rested_in_transfer = FALSE;
    return copy_running(pass, thread, stat->cpu);
}

static Outcome try_thread(Pass *pass, PmThread *thread)
{
    int task_dir = pass->process->task_dir;
    guint64 run_count = pm_thread_run_count(thread, task_dir);
    if (thread->stack && run_count != 0 && run_count == thread->asleep_at_run) {
        pm_tag_reader_renew(pass->tags, thread);
        return FINISHED;
    }
    pm_thread_forget(thread);

    /* The state comes before any stop: a stopped thread always looks idle. */
    PmStat stat;
    if (!pm_thread_read_stat(thread, task_dir, &stat) || pass->bytes > PASS_BYTE_LIMIT ||
        pass->denied || put_off(pass, thread, &stat))
        return FINISHED;
    if (thread->rested_in_transfer)
        return spare_transfer(pass, thread, &stat, run_count);
    if (thread->state != PM_STATE_RUNNING && pass->tries <= QUIET_TRIES)
        return copy_resting(pass, thread, run_count);
    return copy_running(pass, thread, stat.cpu);
}

static Outcome try_from_ambush(Pass *pass, PmThread *thread, int cpu)
{
    pm_autofd int probe = pm_thread_open_probe(thread, pass->process->task_dir);
    /* A rehearsal, so that the real copy finds the caches warm. */
    guint64 sp = thread->registers.value[pm_arch.sp];
    pm_copier_stage(&(PmCopier){pass->process, pass->maps, thread},
                    sp != 0 ? sp : pass->process->stat.stack_start, 0);
    pm_scheduling_hold_cpu(TRUE);
    pm_ambush_lay(pass->ambush, cpu);
    Outcome outcome = AGAIN;
    if (pm_thread_probe_is_running(probe)) {
        thread->state = PM_STATE_RUNNING;
        outcome = copy_running(pass, thread, cpu);
    }
    pm_ambush_release(pass->ambush);
    pm_scheduling_hold_cpu(FALSE);
    return outcome;
}

/* `ambush` may be NULL. Returns FALSE if the tracer's thread must end first. */
static gboolean copy_thread(Pass *pass, PmThread *thread, const Later *ambush)
{
    Outcome outcome = AGAIN;
    gboolean ran_at_first = FALSE;
    while (outcome == AGAIN && pass->tries++ < MAX_TRIES) {
        outcome = ambush && pass->tries == 1 ? try_from_ambush(pass, thread, ambush->cpu)
                                             : try_thread(pass, thread);
        ran_at_first |= pass->tries == 1 && !ambush && thread->state == PM_STATE_RUNNING;
    }
    if (outcome == AGAIN_ON_NEW_TRACER)
        return FALSE;
    /* It was running in the call in which it has now been caught asleep. */
    if (ran_at_first && thread->rested_in_transfer) {
        thread->state = PM_STATE_RUNNING;
        thread->asleep_at_run = 0;
    }
    pass->tries = 0;
    pass->seen_resting = FALSE;
    pass->spared_since = 0;
    pass->bytes += pm_thread_copy_size(thread);
    return TRUE;
}

/* Returns whether the thread has been let go. */
static gboolean serve_in_turn(Pass *pass, PmThread *thread, const siginfo_t *event)
{
    gint64 stopped_at = pm_now();
    Visit visit = {{pass->process, pass->maps, thread}, pass->tags};
    PmStopRequest request = {.tid = thread->tid, .visit = visit_stopped, .data = &visit};
    PmStopResult result = pm_stop_serve(&request, event);
    thread->pause += pm_now() - stopped_at;
    if (pass->bytes <= PASS_BYTE_LIMIT && settle_stop(&visit, result))
        pass->bytes += pm_thread_copy_size(thread);
    return result != PM_STOP_ABANDONED;
}

/*
 * In a long queue for the CPUs, each stop would wait for half a round, and a pass for minutes. So
 * stops are requested ahead. Each thread still stops only when its own turn comes, and is
 * let go at once. Those that this does not finish are left without a stack.
 */
static gboolean copy_in_turn(Pass *pass, GHashTable *asked)
{
    GArray *queued = pass->queued;
    for (;;) {
        while (queued->len > 0 && g_hash_table_size(asked) < MAX_ASKED && may_stop_more(pass)) {
            PmThread *thread = g_array_index(queued, Later, queued->len - 1).thread;
            g_array_set_size(queued, queued->len - 1);
            pm_autofd int probe = pm_thread_open_probe(thread, pass->process->task_dir);
            if (pm_thread_probe_is_running(probe) && pm_stop_ask(thread->tid))
                g_hash_table_insert(asked, GINT_TO_POINTER(thread->tid), thread);
            else
                g_array_append_val(pass->busy, ((Later){thread, -1}));
        }
        siginfo_t event;
        if (g_hash_table_size(asked) == 0 || !pm_stop_await_any(pm_now() + STOP_TIME_LIMIT, &event))
            return g_hash_table_size(asked) == 0;
        PmThread *thread = g_hash_table_lookup(asked, GINT_TO_POINTER(event.si_pid));
        /* To give up for one that has ended would leave the others to stop unattended. */
        if (!thread || (!serve_in_turn(pass, thread, &event) && !pm_stop_reap(&event)))
            return FALSE;
        g_hash_table_remove(asked, GINT_TO_POINTER(event.si_pid));
    }
}

static gboolean copy_queued(Pass *pass)
{
    if (pass->queued->len >= LONG_QUEUE) {
        g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
        pm_scheduling_hold_cpu(TRUE);
        gboolean is_free = copy_in_turn(pass, asked);
        pm_scheduling_hold_cpu(FALSE);
        if (!is_free)
            return FALSE;
    }
    for (; pass->queued->len > 0; g_array_remove_index_fast(pass->queued, 0))
        if (!copy_thread(pass, g_array_index(pass->queued, Later, 0).thread, NULL))
            return FALSE;
    return TRUE;
}

static gboolean run(void *data)
{
    Pass *pass = data;
    for (; pass->next < pass->count; pass->next++)
        if (!copy_thread(pass, pass->threads[pass->next], NULL))
            return FALSE;
    if (!copy_queued(pass))
        return FALSE;
    for (; pass->busy->len > 0; g_array_remove_index_fast(pass->busy, 0)) {
        const Later *later = &g_array_index(pass->busy, Later, 0);
        if (!copy_thread(pass, later->thread, later->cpu >= 0 ? later : NULL))
            return FALSE;
    }
    return TRUE;
}

gboolean pm_pass_run(PmTracer *tracer, PmProcess *process, const PmMaps *maps, PmTagReader *tags,
                     PmThread **threads, guint count, GError **error)
{
    g_autoptr(GArray) busy = g_array_new(FALSE, FALSE, sizeof(Later));
    g_autoptr(GArray) queued = g_array_new(FALSE, FALSE, sizeof(Later));
    Pass pass = {.ambush = pm_tracer_ambush(tracer),
                 .process = process,
                 .maps = maps,
                 .tags = tags,
                 .threads = threads,
                 .count = count,
                 .busy = busy,
                 .queued = queued,
                 .deadline = pm_now() + PASS_TIME_LIMIT};
    pm_copier_warm_up();
    pm_tag_reader_begin_pass(tags, maps);
    if (!pm_tracer_run(tracer, run, &pass, error))
        return FALSE;
    if (pass.denied)
        return pm_refusal_explain(process, error);
    return (!pass.refused || pm_refusal_check_untraced(process, error)) &&
           pm_process_check(process, error);
}
