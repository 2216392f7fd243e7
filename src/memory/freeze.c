#include "memory/freeze.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "capture/leak_checker.h"
#include "capture/overdue_stops.h"
#include "capture/run_state.h"
#include "capture/scheduling.h"
#include "capture/signal_guard.h"
#include "capture/snapshot.h"
#include "capture/stop.h"
#include "capture/trampoline.h"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define NUDGE_TIME (20 * PM_MICROSECOND)
#define POLL_GAP (100 * PM_MICROSECOND)

/* To begin such a wait anew delays it no more than the pause itself does. */
#define FRESH_WAIT (2 * PM_MILLISECOND)

/* A socket's timeout is counted in the kernel's ticks. */
#define TIMER_SLACK (10 * PM_MILLISECOND)

enum { MAX_NUDGES = 100 };

typedef enum {
    FREE,
    SEIZED,
    ASKED, /* if it stays so, it is stuck in the kernel, and will stop before it runs any code */
    STOPPED,
    WATCHED, /* asleep in a call that a stop would change, and so left alone */
    GONE,
} Standing;

typedef struct {
    PmThread *thread;
    Standing standing;
    gboolean is_addressee;
    PmForecast forecast;
    guint64 forecast_run_count;
    PmWaitHistory history;
    siginfo_t event;
    PmStopState state;
} Member;

typedef struct {
    const PmFreezeRequest *request;
    int task_dir;
    GPtrArray *members;
    GHashTable *tids;
    GArray *threads;
    GArray *overdue; /* the IDs of those that were asked to stop, and never did */
    PmSignalGuard guard;
    gint64 deadline, pause;
    gboolean has_run, succeeded, holds_zombie;
    gboolean must_look_again;
    GError **error;
} Freeze;

static void member_destroy(void *member)
{
    pm_thread_destroy(((Member *)member)->thread);
    g_free(member);
}

/* Returns whether the thread is at rest, and has been all through the look. */
static gboolean look_at(Freeze *freeze, Member *member)
{
    PmThread *thread = member->thread;
    guint64 run_count = pm_thread_run_count(thread, freeze->task_dir);
    if (!pm_run_state_read(thread, freeze->task_dir, run_count, (PmHold){pm_now()}) ||
        thread->is_kernel_worker) {
        freeze->holds_zombie |= member->standing != FREE;
        member->standing = GONE;
        return FALSE;
    }
    if (pm_run_state_is_ready(thread->run.state) ||
        !pm_thread_read_resting_registers(thread, freeze->task_dir))
        return FALSE;
    pm_run_state_note_rest(thread, freeze->task_dir, run_count);
    return pm_thread_run_count(thread, freeze->task_dir) == run_count;
}

static gboolean enlist(Freeze *freeze, int tid)
{
    if (!g_hash_table_add(freeze->tids, GINT_TO_POINTER(tid)))
        return FALSE;
    Member *member = g_new0(Member, 1);
    member->thread = pm_thread_create(tid);
    member->is_addressee = pm_signal_guard_is_addressee(freeze->request->process, member->thread);
    g_ptr_array_add(freeze->members, member);
    look_at(freeze, member);
    return TRUE;
}

static gboolean enlist_newcomers(Freeze *freeze)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(freeze->task_dir, tids);
    gboolean any = FALSE;
    for (guint i = 0; i < tids->len; i++)
        any |= enlist(freeze, g_array_index(tids, int, i));
    return any;
}

static gboolean seize(Freeze *freeze, Member *member)
{
    if (pm_stop_seize(member->thread->tid))
        member->standing = SEIZED;
    else if (!pm_thread_read_stat(member->thread, freeze->task_dir, &(PmStat){0}))
        member->standing = GONE;
    else
        return pm_fail(freeze->error, PM_ERROR_UNAVAILABLE, "thread %d cannot be stopped",
                       member->thread->tid);
    return TRUE;
}

static gboolean take_event(Freeze *freeze, Member *member, int flags)
{
    PmThread *thread = member->thread;
    if (!pm_stop_peek(thread->tid, flags, &member->event))
        return FALSE;
    if (member->standing != ASKED)
        member->history = pm_run_state_history_at_signal(thread, freeze->task_dir);
    else if (member->history.is_same_wait &&
             !pm_run_state_stopped_in_rest(thread, freeze->task_dir))
        member->history = (PmWaitHistory){0};
    gboolean is_alive = pm_stop_inspect(&member->event, &member->history, &member->state);
    member->standing = is_alive ? STOPPED : GONE;
    freeze->holds_zombie |= !is_alive;
    return TRUE;
}

static const PmForecast *forecast_for(Member *member)
{
    const PmThread *thread = member->thread;
    if (member->forecast_run_count != thread->rest.run_count)
        member->forecast = pm_repair_forecast(thread->tid, &thread->rest.call,
                                              pm_run_state_rest_began(thread) != 0);
    member->forecast_run_count = thread->rest.run_count;
    return &member->forecast;
}

/* One whose timeout will expire during the work is waited for, and stopped in its next wait. */
static Standing choose_for_sleeper(const Freeze *freeze, Member *member)
{
    const PmForecast *forecast = forecast_for(member);
    gint64 work_time = freeze->request->work_time;
    gint64 waited = pm_now() - pm_run_state_rest_began(member->thread);
    if (forecast->effect == PM_STOP_UNSEEN || member->thread->run.run_count == 0 ||
        (forecast->effect == PM_STOP_RENEWS && waited < MAX(FRESH_WAIT, work_time)))
        return ASKED;
    return forecast->effect == PM_STOP_RENEWS &&
                   ABS(forecast->timeout - waited) < work_time + TIMER_SLACK
               ? SEIZED
               : WATCHED;
}

static gboolean ask_if_harmless(Freeze *freeze, Member *member)
{
    PmThread *thread = member->thread;
    if (take_event(freeze, member, WNOHANG))
        return TRUE;
    gboolean is_resting = look_at(freeze, member);
    if (member->standing == GONE)
        return TRUE;
    member->standing = is_resting             ? choose_for_sleeper(freeze, member)
                       : thread->run.may_stop ? ASKED
                                              : SEIZED;
    if (member->standing == ASKED) {
        member->history =
            is_resting ? pm_run_state_history(thread, thread->run.run_count) : (PmWaitHistory){0};
        pm_stop_interrupt(thread->tid);
    }
    freeze->must_look_again |= member->standing == SEIZED;
    return member->standing != SEIZED || pm_now() < freeze->deadline ||
           pm_fail(freeze->error, PM_ERROR_LIMIT,
                   "thread %d could not be stopped harmlessly within --max-pause %s; the process "
                   "runs on",
                   thread->tid, pm_duration_text(freeze->request->limit).text);
}

static gboolean await(Freeze *freeze, Member *member)
{
    PmThread *thread = member->thread;
    for (int flags = WNOHANG; !take_event(freeze, member, flags); flags = 0) {
        PmStat stat;
        if (!pm_thread_read_stat(thread, freeze->task_dir, &stat)) {
            member->standing = GONE;
            return freeze->holds_zombie = TRUE;
        }
        if (flags == 0 && stat.state == 'D' &&
            pm_thread_read_resting_registers(thread, freeze->task_dir))
            return TRUE;
        if (pm_now() >= freeze->deadline)
            return pm_fail(freeze->error, PM_ERROR_LIMIT,
                           "thread %d did not stop within --max-pause %s; the process runs on",
                           thread->tid, pm_duration_text(freeze->request->limit).text);
    }
    return TRUE;
}

static gboolean for_each(Freeze *freeze, Standing standing, gboolean (*act)(Freeze *, Member *))
{
    for (guint i = 0; i < freeze->members->len; i++)
        if (((Member *)freeze->members->pdata[i])->standing == standing &&
            !act(freeze, freeze->members->pdata[i]))
            return FALSE;
    return TRUE;
}

/* They all run together, since one may wait for a lock that another holds. */
static gboolean nudge(Freeze *freeze)
{
    const PmFreezeTiming *timing = freeze->request->timing;
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    for (guint i = 0; timing->is_ill_timed && i < freeze->members->len; i++) {
        Member *member = freeze->members->pdata[i];
        if (member->standing == STOPPED && member->state.repair == PM_REPAIR_NONE &&
            member->event.si_status >> 8 == PTRACE_EVENT_STOP &&
            !(timing->spares_sleepers && member->state.in_syscall) &&
            timing->is_ill_timed(&member->state.registers, timing->data) &&
            pm_stop_continue(&member->event, &member->state))
            g_ptr_array_add(running, member);
    }
    if (running->len > 0)
        pm_sleep(NUDGE_TIME);
    for (guint i = 0; i < running->len; i++) {
        Member *member = running->pdata[i];
        pm_stop_interrupt(member->thread->tid);
        member->history = (PmWaitHistory){0};
        member->standing = ASKED;
    }
    return running->len > 0;
}

/* All are seized first, so that a signal which wakes one in place of a stopped one is repaired. */
static gboolean hold_all(Freeze *freeze)
{
    gint64 last_nudge_at = pm_now() + freeze->request->limit / 10;
    for (guint nudges = 0;;) {
        freeze->must_look_again = FALSE;
        if (!for_each(freeze, FREE, seize) || !for_each(freeze, WATCHED, ask_if_harmless) ||
            !for_each(freeze, SEIZED, ask_if_harmless) || !for_each(freeze, ASKED, await))
            return FALSE;
        if (freeze->must_look_again)
            pm_sleep(POLL_GAP);
        else if (!(nudges++ < MAX_NUDGES && pm_now() < last_nudge_at && nudge(freeze)) &&
                 !enlist_newcomers(freeze))
            return TRUE;
    }
}

/* When each wait began is known only by the task clock of the CPU on which it did. */
static void prepare(Freeze *freeze)
{
    cpu_set_t done;
    CPU_ZERO(&done);
    int home = pm_scheduling_cpu();
    for (guint i = 0; i < freeze->members->len; i++) {
        Member *member = freeze->members->pdata[i];
        int cpu = member->thread->run.cpu;
        if (member->standing == FREE && !CPU_ISSET(cpu, &done) && pm_scheduling_pin(0, cpu)) {
            CPU_SET(cpu, &done);
            pm_run_state_calibrate();
        }
        if (member->standing == FREE && member->thread->rest.run_count != 0)
            forecast_for(member);
    }
    pm_scheduling_pin(0, home);
    gboolean has_fragile = FALSE;
    for (guint i = 0; i < freeze->members->len; i++)
        has_fragile |= ((Member *)freeze->members->pdata[i])->forecast.timeout > 0;
    for (guint i = 0; has_fragile && i < freeze->members->len; i++)
        if (((Member *)freeze->members->pdata[i])->is_addressee)
            pm_signal_guard_seize_children(&freeze->guard,
                                           ((Member *)freeze->members->pdata[i])->thread->tid);
}

static void record_threads(const Freeze *freeze)
{
    g_array_set_size(freeze->threads, 0);
    for (guint i = 0; i < freeze->members->len; i++) {
        const Member *member = freeze->members->pdata[i];
        PmFrozenThread thread = {member->thread->tid, .registers = member->thread->registers,
                                 .in_syscall = member->standing == WATCHED};
        g_strlcpy(thread.name, member->thread->name, sizeof thread.name);
        if (member->standing == STOPPED) {
            thread.registers = member->state.registers;
            thread.thread_pointer = member->state.thread_pointer;
            thread.in_syscall = member->state.in_syscall;
            pm_stop_read_regset(thread.tid, NT_PRFPREG, thread.vectors, sizeof thread.vectors);
        }
        pm_trampoline_hide(&freeze->request->process->memory, &thread.registers);
        if (member->standing != GONE)
            g_array_append_val(freeze->threads, thread);
    }
}

static gboolean check_asleep(Freeze *freeze, Member *member)
{
    return pm_thread_run_count(member->thread, freeze->task_dir) == member->thread->run.run_count ||
           pm_fail(freeze->error, PM_ERROR_UNAVAILABLE,
                   "thread %d, whose system call a stop would change, woke during the copy",
                   member->thread->tid);
}

/*
 * A signal for a thread that is still held would wake one that is free, so addressees go first.
 * Returns FALSE if a thread is still attached.
 */
static gboolean release_all(Freeze *freeze)
{
    gboolean is_clean = TRUE;
    for (int round = 0; round < 2; round++) {
        for (guint i = 0; i < freeze->members->len; i++) {
            Member *member = freeze->members->pdata[i];
            if (member->is_addressee != (round == 0) || member->standing == FREE ||
                member->standing == GONE)
                continue;
            if (member->standing != STOPPED)
                take_event(freeze, member, WNOHANG);
            is_clean &=
                member->standing == STOPPED && pm_stop_release(&member->event, &member->state);
            if (member->standing == ASKED)
                g_array_append_val(freeze->overdue, member->thread->tid);
        }
    }
    return pm_signal_guard_lower(&freeze->guard) && is_clean && !freeze->holds_zombie;
}

static gboolean check_leak_checker(Freeze *freeze)
{
    g_autoptr(GPtrArray) parents = g_ptr_array_new();
    for (guint i = 0; i < freeze->members->len; i++)
        if (((Member *)freeze->members->pdata[i])->is_addressee)
            g_ptr_array_add(parents, ((Member *)freeze->members->pdata[i])->thread);
    return pm_leak_checker_find(parents) == 0 ||
           pm_fail(freeze->error, PM_ERROR_UNAVAILABLE,
                   "the process is stopping its own threads, as LeakSanitizer does");
}

static gboolean run(void *data)
{
    Freeze *freeze = data;
    if (freeze->has_run)
        return TRUE;
    freeze->has_run = TRUE;
    const PmFreezeRequest *request = freeze->request;
    if (!check_leak_checker(freeze))
        return TRUE;
    prepare(freeze);
    gint64 start = pm_now();
    /* Letting go takes time too. */
    freeze->deadline = start + request->limit - request->limit / 20;
    if (hold_all(freeze) && !pm_tracer_is_orphaned()) {
        record_threads(freeze);
        freeze->succeeded = request->work(freeze->deadline, request->work_data, freeze->error) &&
                            for_each(freeze, WATCHED, check_asleep);
    }
    gboolean is_clean = release_all(freeze);
    freeze->pause = pm_now() - start;
    pm_overdue_stops_give_up((const int *)freeze->overdue->data, freeze->overdue->len);
    return is_clean;
}

gboolean pm_freeze(const PmFreezeRequest *request, GArray *threads, gint64 *pause, GError **error)
{
    PmProcess *process = request->process;
    *pause = 0;
    if (!pm_stop_check_allowed(error) || !pm_process_check_untraced(process, error))
        return FALSE;
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(member_destroy);
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) job_problem = NULL;
    g_autoptr(GArray) overdue = g_array_new(FALSE, FALSE, sizeof(int));
    Freeze freeze = {request, process->task_dir, members,   tids,
                     threads, overdue,           {process}, .error = &job_problem};
    enlist_newcomers(&freeze);
    if (!pm_snapshot_check_threads(process, members->len, error))
        return FALSE;
    PmTracer *tracer = pm_tracer_create();
    pm_tracer_prepare(tracer, process);
    g_autoptr(GError) tracer_problem = NULL;
    pm_tracer_run(tracer, run, &freeze, &tracer_problem);
    pm_tracer_destroy(tracer);
    *pause = freeze.pause;
    /* An exit or an exec is the cause of whatever else went wrong. */
    if (!pm_process_check(process, error))
        return FALSE;
    if (!freeze.succeeded)
        g_propagate_error(error, g_error_copy(freeze.has_run ? job_problem : tracer_problem));
    return freeze.succeeded;
}
