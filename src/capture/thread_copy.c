#include "capture/thread_copy.h"

#include "arch/stopped_thread.h"
#include "base/clock.h"
#include "capture/leak_checker.h"
#include "capture/overdue_stops.h"
#include "capture/scheduling.h"
#include "capture/signal_guard.h"
#include "capture/stack_copier.h"
#include "capture/stop.h"
#include "capture/tracer.h"
#include "capture/trampoline.h"

#include <errno.h>
#include <sys/wait.h>

/* A runnable thread stops only once it gets a CPU, which a quota or other threads can delay. */
#define STOP_TIME_LIMIT PM_SECOND

/* A thread on another CPU stops within microseconds; waking from a wait would take longer. */
#define SPIN_TIME (100 * PM_MICROSECOND)

/* A copy waits for the target's mmap lock, which one mprotect can hold for tens of milliseconds. */
#define COPY_TIME_LIMIT PM_MILLISECOND
enum { COPY_NANOSECONDS_A_BYTE = 10 };

/* Shorter than LeakSanitizer takes from starting its child to giving a thread up. */
#define LEAK_CHECKER_POLL (20 * PM_MICROSECOND)

#define LEAST_SPARED_TIME (50 * PM_MILLISECOND)

enum { CPU_TIME_MEMORY = 32 }; /* in passes */

/* What it used before the first look says only that it may be at work. */
static void count_recent_cpu_time(PmThread *thread)
{
    const gint64 least = PM_MICROSECOND, at_first = 10 * PM_MICROSECOND;
    gint64 faded = thread->recent_cpu_time * (CPU_TIME_MEMORY - 1) / CPU_TIME_MEMORY;
    thread->recent_cpu_time =
        (faded >= least ? faded : 0) + (thread->counted_cpu_time == 0
                                            ? MIN(thread->cpu_time, at_first)
                                            : thread->cpu_time - thread->counted_cpu_time);
    thread->counted_cpu_time = thread->cpu_time;
}

void pm_thread_decide(PmPass *pass, PmThread *thread, PmHold hold)
{
    int task_dir = pass->process->task_dir, expected_cpu = thread->run.cpu;
    guint64 run_count = pm_thread_run_count(thread, task_dir);
    thread->is_decided = TRUE;
    count_recent_cpu_time(thread);
    if ((thread->stack || thread->only_running) && run_count != 0 &&
        run_count == thread->asleep_at_run)
        return;
    pm_thread_forget(thread);
    /* It is no sample, and its wait is worth knowing only once that has lasted. */
    if (thread->only_running && thread->was_outrun && run_count != 0 &&
        run_count != thread->run.run_count) {
        thread->run.run_count = run_count;
        thread->state = thread->run.state = PM_STATE_QUEUED;
        return;
    }
    if (!pm_run_state_read(thread, task_dir, run_count, hold))
        return;
    thread->state = thread->run.state;
    if (thread->state == PM_STATE_RUNNING &&
        (thread->was_outrun || (thread->was_off_cpu && thread->run.cpu == expected_cpu)))
        thread->state = PM_STATE_QUEUED;
    if (thread->is_kernel_worker && !pm_run_state_is_ready(thread->run.state))
        pm_thread_read_kernel_stack(thread, task_dir);
    else
        g_clear_pointer(&thread->kernel_stack, g_strfreev);
}

void pm_thread_rehearse(PmPass *pass, PmThread *thread)
{
    char text[2048];
    for (PmThreadFile file = 0; file < PM_THREAD_FILE_COUNT; file++)
        pm_thread_reread(thread, pass->process->task_dir, file, text, sizeof text);
}

gboolean pm_thread_needs_copy(const PmThread *thread)
{
    return thread->exists && !thread->copied && !thread->stack && !thread->is_kernel_worker &&
           !pm_thread_is_skipped(thread);
}

static void commit(PmPass *pass, const PmStackCopier *copier)
{
    pm_stack_copier_commit(copier);
    pm_stagers_commit(pass->stagers, copier->thread);
    pass->bytes += pm_thread_copy_size(copier->thread);
}

gboolean pm_thread_note_resting(PmPass *pass, PmThread *thread)
{
    if (!pm_thread_read_resting_registers(thread, pass->process->task_dir))
        return FALSE;
    pm_run_state_note_rest(thread, pass->process->task_dir, thread->run.run_count);
    if (pm_thread_is_skipped(thread))
        thread->asleep_at_run = thread->run.run_count;
    return TRUE;
}

gboolean pm_thread_copy_resting(PmPass *pass, PmThread *thread)
{
    int task_dir = pass->process->task_dir;
    guint64 run_count = thread->run.run_count;
    if (!pm_thread_note_resting(pass, thread))
        return FALSE;
    pm_trampoline_hide(&pass->process->memory, &thread->registers);
    pm_thread_read_kernel_stack(thread, task_dir);
    PmStackCopier copier = {pass->process, pass->maps, thread};
    pm_stack_copier_stage(&copier, thread->registers.value[pm_arch.sp], 0);
    pm_stagers_stage_resting(pass->stagers, thread, &copier.staged[PM_REGION_IN_USE]);
    errno = EAGAIN;
    if (run_count == 0 || pm_thread_run_count(thread, task_dir) != run_count)
        return FALSE;
    commit(pass, &copier);
    thread->asleep_at_run = thread->state == thread->run.state ? run_count : 0;
    return TRUE;
}

gboolean pm_thread_may_stop(const PmPass *pass, const PmThread *thread)
{
    return thread->run.may_stop && pm_now() >= thread->spared_until &&
           !(pass->has_leak_checker && pm_leak_checker_find(pass->threads) != 0);
}

/* One stop. From the request to the release, nothing allocates. */
typedef struct {
    PmPass *pass;
    PmStackCopier copier;
    PmWaitHistory history;
    gint64 since;
    siginfo_t event;
    PmStopState state;
    int leak_checker; /* held back meanwhile, or 0 */
} Stop;

static gboolean may_yet_stop(const Stop *stop, gint64 deadline)
{
    PmStat stat;
    return pm_now() < deadline &&
           pm_stat_of_thread(stop->pass->process->task_dir, stop->copier.thread->tid, &stat) &&
           (stat.state == 'R' || stat.state == 't' || stat.state == 'S');
}

static gboolean watches_for_leak_checker(Stop *stop, gboolean may_spin)
{
    if (!stop->pass->has_leak_checker || stop->leak_checker != 0)
        return FALSE;
    if (!may_spin)
        pm_sleep(LEAK_CHECKER_POLL);
    int checker = pm_leak_checker_find(stop->pass->threads);
    if (checker != 0 && pm_stop_ask(checker))
        stop->leak_checker = checker;
    return TRUE;
}

static gboolean await_stop(Stop *stop, PmSignalGuard *guard)
{
    const PmThread *thread = stop->copier.thread;
    gint64 asked_at = pm_now();
    gboolean is_elsewhere =
        thread->run.state == PM_STATE_RUNNING && thread->run.cpu != pm_scheduling_cpu();
    while (is_elsewhere && pm_now() < asked_at + SPIN_TIME) {
        if (pm_stop_peek(thread->tid, WNOHANG, &stop->event))
            return TRUE;
        if (pm_now() > asked_at + LEAK_CHECKER_POLL / 2)
            watches_for_leak_checker(stop, TRUE);
    }
    while (!pm_stop_peek(thread->tid, watches_for_leak_checker(stop, FALSE) ? WNOHANG : 0,
                         &stop->event)) {
        if (!may_yet_stop(stop, asked_at + STOP_TIME_LIMIT))
            return pm_stop_peek(thread->tid, WNOHANG, &stop->event);
        pm_signal_guard_serve(guard);
        stop->since = pm_now(); /* it has not stopped yet */
    }
    return TRUE;
}

static void stage(Stop *stop, gboolean has_deadline)
{
    PmRegisters *registers = &stop->state.registers;
    PmThread *thread = stop->copier.thread;
    guint64 pointer = stop->state.thread_pointer;
    gint64 before = thread->pause;
    if (has_deadline) {
        gsize size = pm_stack_copier_size(&stop->copier, registers->value[pm_arch.sp], pointer);
        gint64 limit = COPY_TIME_LIMIT + (gint64)size * COPY_NANOSECONDS_A_BYTE;
        /* As it will be if the tracer ends here. */
        thread->pause += pm_now() - stop->since + limit;
        stop->pass->is_copy_overdue = TRUE;
        pm_tracer_set_deadline(limit);
    }
    pm_trampoline_hide(&stop->pass->process->memory, registers);
    pm_stack_copier_stage(&stop->copier, registers->value[pm_arch.sp], pointer);
    pm_stagers_stage(
        stop->pass->stagers,
        &(PmStagedThread){thread->tid, registers, pointer, &stop->copier.staged[PM_REGION_IN_USE]});
    if (has_deadline)
        pm_tracer_set_deadline(0);
    stop->pass->is_copy_overdue = FALSE;
    thread->pause = before;
}

static void settle(const Stop *stop)
{
    PmThread *thread = stop->copier.thread;
    thread->pause += pm_now() - stop->since;
    thread->registers = stop->state.registers;
    if (thread->run.state == PM_STATE_STOPPED &&
        pm_arch_syscall(&stop->state.found, &thread->rest.call, &(long){0}))
        thread->asleep_at_run = thread->run.run_count;
    thread->run.awake_waits = thread->run.waits + 1; /* the stop counts as one */
    gboolean is_redone = stop->state.repair == PM_REPAIR_REDO;
    thread->spared_for = is_redone ? MAX(2 * thread->spared_for, LEAST_SPARED_TIME) : 0;
    thread->spared_until = pm_now() + thread->spared_for;
    /* On another CPU, the instant of the sample is that of the stop. */
    if (stop->state.repair == PM_REPAIR_WAIT && thread->state == PM_STATE_RUNNING &&
        thread->run.is_on_cpu)
        thread->state = PM_STATE_SLEEPING;
    g_clear_pointer(&thread->kernel_stack, g_strfreev);
    commit(stop->pass, &stop->copier);
}

static Stop stop_of(PmPass *pass, PmThread *thread, gint64 since)
{
    Stop stop = {pass, {pass->process, pass->maps, thread}, .since = since};
    /* One that runs on another CPU will have left its last wait when the request gets there. */
    if (!thread->run.is_on_cpu)
        stop.history = pm_run_state_history(thread, thread->run.run_count);
    return stop;
}

gboolean pm_await_mmap_lock(const PmProcess *process)
{
    gint64 before = pm_now();
    pm_memory_read(&process->memory, process->entry_point, &(char){0}, 1);
    return pm_now() - before > COPY_TIME_LIMIT / 2;
}

PmStopResult pm_thread_copy_stopped(PmPass *pass, PmThread *thread, gint64 since)
{
    gboolean may_guard = thread->tid == pass->process->pid || thread->has_had_children;
    if (may_guard && pass->threads->len > 1 && pm_await_mmap_lock(pass->process))
        return PM_STOP_REFUSED;
    Stop stop = stop_of(pass, thread, since);
    PmSignalGuard guard = {pass->process, pass->threads, pass->has_leak_checker};
    pm_signal_guard_raise(&guard, thread);
    gboolean is_asked = pm_stop_ask(thread->tid);
    if (!thread->run.is_on_cpu)
        pm_cpu_holder_release(pm_tracer_cpu_holder());
    if (!is_asked)
        return pm_signal_guard_lower(&guard) ? PM_STOP_REFUSED : PM_STOP_END_TRACER;
    gint64 asked_at = pm_now();
    gboolean has_stopped = await_stop(&stop, &guard);
    pm_tracer_note_wait(asked_at);
    if (!has_stopped) {
        pm_signal_guard_serve(&guard);
        pm_overdue_stops_give_up(&thread->tid, 1);
        return PM_STOP_END_TRACER;
    }
    gboolean is_copied = pm_stop_inspect(&stop.event, &stop.history, &stop.state);
    if (is_copied) {
        pm_signal_guard_raise(&guard, thread);
        pm_signal_guard_serve(&guard);
        /* The tracer's end would leave unrepaired a sibling that a signal has woken. */
        stage(&stop, guard.sibling_count == 0);
        is_copied = pm_signal_guard_release(&guard, &stop.event, &stop.state);
    }
    if (is_copied && !pm_tracer_is_orphaned())
        settle(&stop);
    return pm_signal_guard_lower(&guard) && is_copied && stop.leak_checker == 0
               ? PM_STOP_DONE
               : PM_STOP_END_TRACER;
}

gboolean pm_thread_copy_at_event(PmPass *pass, PmThread *thread, const siginfo_t *event)
{
    Stop stop = stop_of(pass, thread, pm_now());
    if (!pm_stop_inspect(event, &stop.history, &stop.state))
        return FALSE;
    /* The tracer's end would leave the other stops unrepaired. */
    stage(&stop, FALSE);
    if (!pm_stop_release(event, &stop.state))
        return FALSE;
    settle(&stop);
    return TRUE;
}
