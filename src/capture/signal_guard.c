#include "capture/signal_guard.h"

#include "base/clock.h"
#include "capture/overdue_stops.h"
#include "capture/run_state.h"
#include "capture/stop.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#define SIBLING_TIME_LIMIT (100 * PM_MILLISECOND)

enum { MAX_GENERATIONS = 8 };

static gboolean has_children(const PmProcess *process, PmThread *thread)
{
    char first[16];
    gboolean has_any =
        pm_thread_reread(thread, process->task_dir, PM_THREAD_CHILDREN, first, sizeof first);
    thread->has_had_children |= has_any;
    return has_any;
}

gboolean pm_signal_guard_is_addressee(const PmProcess *process, PmThread *thread)
{
    return thread->tid == process->pid || thread->has_had_children || has_children(process, thread);
}

/* Children come before their parents, since the kernel releases tracees in the opposite order. */
static gboolean seize_descendants(PmSignalGuard *guard, int tid, int generations)
{
    int children[PM_MAX_GUARDED + 1];
    guint count = pm_list_children(tid, children, G_N_ELEMENTS(children));
    if (count > 0 && (generations == 0 || guard->child_count + count > PM_MAX_GUARDED))
        return FALSE;
    gboolean has_all = TRUE;
    for (guint i = 0; i < count; i++) {
        /* One whose own children are out of reach would be woken by them. */
        if (seize_descendants(guard, children[i], generations - 1) &&
            guard->child_count < PM_MAX_GUARDED && pm_stop_seize(children[i]))
            guard->children[guard->child_count++] = children[i];
        else
            has_all &= !pm_stat_of_live(children[i], &(PmStat){0});
    }
    return has_all;
}

void pm_signal_guard_seize_children(PmSignalGuard *guard, int tid)
{
    seize_descendants(guard, tid, MAX_GENERATIONS);
}

static gboolean is_asleep(const PmThread *thread)
{
    return thread->rest.run_count != 0 && thread->rest.run_count == thread->run.run_count;
}

static gboolean is_vulnerable(const PmThread *thread)
{
    return thread->exists && !thread->is_kernel_worker &&
           !(is_asleep(thread) && pm_syscall_restarts_unseen(&thread->rest.call));
}

static gboolean has_descriptor_timeout(PmThread *thread)
{
    PmRest *rest = &thread->rest;
    if (rest->run_count != 0 && rest->kind == PM_REST_UNKNOWN)
        rest->kind = pm_repair_forecast(thread->tid, &rest->call, TRUE).timeout > 0
                         ? PM_REST_TIMED
                         : PM_REST_REPAIRABLE;
    return rest->kind == PM_REST_TIMED;
}

static void seize_siblings(PmSignalGuard *guard, const PmThread *thread)
{
    for (guint i = 0; i < guard->threads->len && guard->sibling_count < PM_MAX_GUARDED; i++) {
        PmThread *sibling = guard->threads->pdata[i];
        /* A parent that is seized would be woken by its own children. */
        if (sibling->tid != thread->tid && is_vulnerable(sibling) &&
            !has_children(guard->process, sibling) && pm_stop_seize(sibling->tid))
            guard->siblings[guard->sibling_count++] = (PmGuardedSibling){sibling};
    }
}

void pm_signal_guard_raise(PmSignalGuard *guard, PmThread *thread)
{
    if (guard->spares_siblings || guard->threads->len == 1 ||
        !pm_signal_guard_is_addressee(guard->process, thread))
        return;
    if (guard->sibling_count == 0)
        seize_siblings(guard, thread);
    gboolean needs_children = FALSE;
    if (guard->sibling_count > 0 && has_children(guard->process, thread))
        for (guint i = 0; i < guard->sibling_count && !needs_children; i++)
            needs_children = has_descriptor_timeout(guard->siblings[i].thread);
    if (needs_children)
        pm_signal_guard_seize_children(guard, thread->tid);
}

static void serve_sibling(const PmSignalGuard *guard, PmGuardedSibling *sibling, int flags)
{
    PmThread *thread = sibling->thread;
    siginfo_t event;
    if (sibling->is_free || !pm_stop_peek(thread->tid, flags, &event))
        return;
    PmWaitHistory history = pm_run_state_history_at_signal(thread, guard->process->task_dir);
    history.has_run = sibling->is_asked && sibling->had_run;
    /* It stays seized, since the next signal will most likely wake it too. */
    sibling->is_asked = FALSE;
    PmStopState state = {0};
    sibling->is_free =
        !pm_stop_inspect(&event, &history, &state) || !pm_stop_continue(&event, &state);
    if (sibling->is_free)
        pm_stop_release(&event, &state);
}

void pm_signal_guard_serve(PmSignalGuard *guard)
{
    for (guint i = 0; i < guard->sibling_count; i++)
        serve_sibling(guard, &guard->siblings[i], WNOHANG);
    siginfo_t event;
    for (guint i = 0; i < guard->child_count; i++)
        if (pm_stop_peek(guard->children[i], WNOHANG, &event))
            pm_stop_let_go(&event, &(PmWaitHistory){0});
}

static void interrupt_woken(PmSignalGuard *guard, gboolean only_sleepers)
{
    for (guint i = 0; i < guard->sibling_count; i++) {
        PmGuardedSibling *sibling = &guard->siblings[i];
        char text[16];
        if (sibling->is_free || sibling->is_asked ||
            (only_sleepers && !is_asleep(sibling->thread)) ||
            !pm_thread_read_file(sibling->thread, guard->process->task_dir, "syscall", text,
                                 sizeof text) ||
            !g_str_has_prefix(text, "running"))
            continue;
        /* With no sign of a signal, its timeout is the likelier cause, and must not be renewed. */
        if (only_sleepers && (has_descriptor_timeout(sibling->thread) ||
                              pm_run_state_is_expiry_hidden(sibling->thread)))
            continue;
        sibling->had_run = pm_thread_run_count(sibling->thread, guard->process->task_dir) !=
                           sibling->thread->rest.run_count;
        pm_stop_interrupt(sibling->thread->tid);
        sibling->is_asked = TRUE;
    }
}

static gboolean has_shared_signal(int stopped)
{
    struct __ptrace_peeksiginfo_args first = {0, PTRACE_PEEKSIGINFO_SHARED, 1};
    return ptrace(PTRACE_PEEKSIGINFO, stopped, &first, &(siginfo_t){0}) > 0;
}

/* One may also come in the microsecond between the last look and the release. */
gboolean pm_signal_guard_release(PmSignalGuard *guard, const siginfo_t *event,
                                 const PmStopState *state)
{
    if (guard->sibling_count == 0)
        return pm_stop_release(event, state);
    char status[4096];
    if (has_shared_signal(event->si_pid)) {
        interrupt_woken(guard, FALSE);
        return pm_stop_release(event, state);
    }
    gboolean is_released = pm_stop_release(event, state);
    pm_proc_read_text(event->si_pid, "status", status, sizeof status);
    interrupt_woken(guard, pm_status_mask(status, "ShdPnd") == 0);
    return is_released;
}

gboolean pm_signal_guard_lower(PmSignalGuard *guard)
{
    gint64 deadline = pm_now() + SIBLING_TIME_LIMIT;
    int overdue[PM_MAX_GUARDED];
    guint count = 0;
    for (guint i = 0; i < guard->sibling_count; i++) {
        PmGuardedSibling *sibling = &guard->siblings[i];
        while (sibling->is_asked && !sibling->is_free && pm_now() < deadline)
            serve_sibling(guard, sibling, 0);
        if (sibling->is_asked && !sibling->is_free)
            overdue[count++] = sibling->thread->tid;
    }
    pm_signal_guard_serve(guard);
    pm_overdue_stops_give_up(overdue, count);
    return guard->child_count == 0 && guard->sibling_count == 0;
}
