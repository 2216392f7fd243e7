#include "capture/freeze.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "capture/snapshot.h"
#include "capture/stop.h"
#include "proc/refusal.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define NUDGE_TIME (20 * PM_MICROSECOND)
enum { MAX_NUDGES = 100 };

typedef enum {
    FREE,
    ASKED, /* if it stays so, it is stuck in the kernel, and will stop before it runs any code */
    STOPPED,
    WATCHED, /* asleep in a transfer that a stop would cut short, and so left alone */
    GONE,
} Standing;

typedef struct {
    PmThread *thread;
    Standing standing;
    siginfo_t event;
    PmStopState state;
    guint64 run_count;
} Member;

typedef struct {
    const PmFreezeRequest *request;
    int task_dir;
    gboolean may_resume;
    GPtrArray *members;
    GHashTable *tids;
    GArray *threads;
    gint64 deadline, pause;
    gboolean has_run, succeeded, holds_zombie;
    GError **error;
} Freeze;

static void member_destroy(void *member)
{
    pm_thread_destroy(((Member *)member)->thread);
    g_free(member);
}

static gboolean enlist(Freeze *freeze, int tid)
{
    if (!g_hash_table_add(freeze->tids, GINT_TO_POINTER(tid)))
        return FALSE;
    Member *member = g_new0(Member, 1);
    PmThread *thread = member->thread = pm_thread_create(tid);
    g_ptr_array_add(freeze->members, member);
    PmStat stat;
    member->run_count = pm_thread_run_count(thread, freeze->task_dir);
    if (!pm_thread_read_stat(thread, freeze->task_dir, &stat))
        member->standing = GONE;
    else if (pm_thread_read_resting_registers(thread, freeze->task_dir) &&
             thread->rested_in_transfer && member->run_count != 0)
        member->standing = WATCHED;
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

static gboolean ask(Freeze *freeze, Member *member)
{
    PmStat stat;
    if (pm_stop_ask(member->thread->tid))
        member->standing = ASKED;
    else if (!pm_thread_read_stat(member->thread, freeze->task_dir, &stat))
        member->standing = GONE;
    else
        return pm_fail(freeze->error, PM_ERROR_UNAVAILABLE, "thread %d cannot be stopped",
                       member->thread->tid);
    return TRUE;
}

static gboolean take_event(Freeze *freeze, Member *member, int flags)
{
    if (!pm_stop_peek(member->thread->tid, flags, &member->event))
        return FALSE;
    gboolean is_alive = pm_stop_inspect(&member->event, freeze->may_resume, &member->state);
    member->standing = is_alive ? STOPPED : GONE;
    freeze->holds_zombie |= !is_alive;
    return TRUE;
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
    const PmFreezeRequest *request = freeze->request;
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    for (guint i = 0; i < freeze->members->len; i++) {
        Member *member = freeze->members->pdata[i];
        if (member->standing == STOPPED &&
            !(request->spares_sleepers && member->state.in_syscall) &&
            request->is_ill_timed(&member->state.registers, request->timing_data) &&
            pm_stop_continue(&member->event))
            g_ptr_array_add(running, member);
    }
    if (running->len > 0)
        pm_sleep(NUDGE_TIME);
    for (guint i = 0; i < running->len; i++) {
        Member *member = running->pdata[i];
        ptrace(PTRACE_INTERRUPT, member->thread->tid, NULL, NULL);
        member->standing = ASKED;
    }
    return running->len > 0;
}

static gboolean hold_all(Freeze *freeze)
{
    gint64 last_nudge_at = pm_now() + freeze->request->limit / 10;
    for (guint nudges = 0;;) {
        if (!for_each(freeze, FREE, ask) || !for_each(freeze, ASKED, await))
            return FALSE;
        if (nudges++ < MAX_NUDGES && pm_now() < last_nudge_at && nudge(freeze))
            continue;
        if (!enlist_newcomers(freeze))
            return TRUE;
    }
}

static void record_threads(const Freeze *freeze)
{
    g_array_set_size(freeze->threads, 0);
    for (guint i = 0; i < freeze->members->len; i++) {
        const Member *member = freeze->members->pdata[i];
        PmReplicaThread thread = {member->thread->tid, .registers = member->thread->registers,
                                  .in_syscall = member->standing == WATCHED};
        g_strlcpy(thread.name, member->thread->name, sizeof thread.name);
        if (member->standing == STOPPED) {
            thread.registers = member->state.registers;
            thread.thread_pointer = member->state.thread_pointer;
            thread.in_syscall = member->state.in_syscall;
            ptrace(PTRACE_GETREGSET, thread.tid, NT_PRFPREG,
                   &(struct iovec){thread.vectors, sizeof thread.vectors});
        }
        if (member->standing != GONE)
            g_array_append_val(freeze->threads, thread);
    }
}

static gboolean check_asleep(Freeze *freeze, Member *member)
{
    return pm_thread_run_count(member->thread, freeze->task_dir) == member->run_count ||
           pm_fail(freeze->error, PM_ERROR_UNAVAILABLE,
                   "thread %d keeps waking within a long write, which a stop would cut short",
                   member->thread->tid);
}

/* FALSE if a thread is still attached. */
static gboolean release_all(Freeze *freeze)
{
    gboolean is_clean = TRUE;
    for (guint i = 0; i < freeze->members->len; i++) {
        Member *member = freeze->members->pdata[i];
        if (member->standing == ASKED)
            is_clean &= take_event(freeze, member, WNOHANG);
        if (member->standing == STOPPED)
            is_clean &= pm_stop_release(&member->event);
    }
    return is_clean && !freeze->holds_zombie;
}

static gboolean run(void *data)
{
    Freeze *freeze = data;
    if (freeze->has_run)
        return TRUE;
    freeze->has_run = TRUE;
    const PmFreezeRequest *request = freeze->request;
    gint64 start = pm_now();
    /* Letting go takes time too. */
    freeze->deadline = start + request->limit - request->limit / 20;
    if (hold_all(freeze)) {
        record_threads(freeze);
        freeze->succeeded = request->work(freeze->deadline, request->work_data, freeze->error) &&
                            for_each(freeze, WATCHED, check_asleep);
    } else {
        /* A thread that is given up on its way to a stop would keep an EINTR. */
        pm_sleep(PM_MILLISECOND);
    }
    gboolean is_clean = release_all(freeze);
    freeze->pause = pm_now() - start;
    return is_clean;
}

gboolean pm_freeze(const PmFreezeRequest *request, GArray *threads, gint64 *pause, GError **error)
{
    PmProcess *process = request->process;
    *pause = 0;
    if (!pm_stop_check_allowed(error) || !pm_refusal_check_untraced(process, error))
        return FALSE;
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(member_destroy);
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) job_problem = NULL;
    Freeze freeze = {request, process->task_dir,    TRUE, members, tids,
                     threads, .error = &job_problem};
    enlist_newcomers(&freeze);
    if (!pm_snapshot_check_threads(process, members->len, error))
        return FALSE;
    for (guint i = 0; i < members->len; i++)
        freeze.may_resume &=
            !pm_thread_has_seccomp(((Member *)members->pdata[i])->thread, process->task_dir);
    PmTracer *tracer = pm_tracer_create();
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
