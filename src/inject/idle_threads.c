#include "inject/idle_threads.h"

#include "base/clock.h"
#include "base/error.h"
#include "arch/sigreturn_frame.h"
#include "capture/thread.h"

#include <sys/syscall.h>

#define GLANCE_GAP (500 * PM_MICROSECOND)
#define SURVEY_GAP (20 * PM_MILLISECOND)
#define JUST_NOW (5 * PM_MILLISECOND)

enum { MAX_WATCHED = 32, SURVEY_DUTY = 20 };

typedef struct {
    PmThread *thread;
    guint64 run_count; /* when it was last seen parked; else 0 */
    gint64 seen_at;
} Watched;

struct PmParking {
    const PmProcess *process;
    GArray *watched;
    guint next;
    gint64 survey_at;
    int busy;
    gboolean saw_timed_wait;
};

static guint64 argument(const PmParked *parked, int index)
{
    return parked->registers.value[pm_arch.syscall_arguments[index]];
}

typedef enum { NOT_PARKED, RESUMES, RENEWS } Wait;

static Wait renews_if(gboolean condition)
{
    return condition ? RENEWS : RESUMES;
}

/* The kernel writes the time left back for select and ppoll, and for a sleep if it is asked to. */
static Wait classify(const PmParked *parked)
{
    switch (parked->syscall) {
#ifdef SYS_poll
    case SYS_poll:
        return renews_if((int)argument(parked, 2) >= 0);
    case SYS_pause:
    case SYS_select:
#endif
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_rt_sigsuspend:
        return RESUMES;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return renews_if((int)argument(parked, 3) >= 0);
    case SYS_epoll_pwait2:
        return renews_if(argument(parked, 3) != 0);
    case SYS_nanosleep:
        return renews_if(argument(parked, 0) != argument(parked, 1));
    case SYS_clock_nanosleep:
        return renews_if(!(argument(parked, 1) & TIMER_ABSTIME) &&
                         argument(parked, 2) != argument(parked, 3));
    default:
        return NOT_PARKED;
    }
}

/* Leaves `syscall` at -1 if the thread is running. */
gboolean pm_parked_read(const PmProcess *process, int tid, PmParked *parked)
{
    PmThread thread = {.tid = tid, .rest.call.number = -1};
    pm_thread_read_resting_registers(&thread, process->task_dir);
    *parked = (PmParked){tid, thread.rest.call.number, thread.registers};
    return classify(parked) != NOT_PARKED;
}

gboolean pm_parked_is_same(const PmParked *a, const PmParked *b)
{
    return a->tid == b->tid && a->syscall == b->syscall && a->registers.pc == b->registers.pc &&
           a->registers.value[pm_arch.sp] == b->registers.value[pm_arch.sp];
}

static void forget(void *watched)
{
    pm_thread_destroy(((Watched *)watched)->thread);
}

PmParking *pm_parking_create(const PmProcess *process)
{
    PmParking *parking = g_new(PmParking, 1);
    *parking = (PmParking){process, g_array_new(FALSE, FALSE, sizeof(Watched))};
    g_array_set_clear_func(parking->watched, forget);
    return parking;
}

void pm_parking_destroy(PmParking *parking)
{
    g_array_unref(parking->watched);
    g_free(parking);
}

static gboolean is_on_detour(const PmProcess *process, int tid)
{
    g_autoptr(GString) status = pm_status_of_thread(process->task_dir, tid);
    return status && pm_status_mask(status->str, "SigBlk") == PM_DETOUR_MASK;
}

static gboolean is_watched(const PmParking *parking, int tid)
{
    for (guint i = 0; i < parking->watched->len; i++)
        if (g_array_index(parking->watched, Watched, i).thread->tid == tid)
            return TRUE;
    return FALSE;
}

/* Adds to the threads that are watched. Returns one that is still in an earlier call, or 0. */
static int survey(PmParking *parking)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(parking->process->task_dir, tids);
    for (guint i = 0; i < tids->len; i++) {
        int tid = g_array_index(tids, int, i);
        if (is_on_detour(parking->process, tid))
            return tid;
        PmParked parked;
        if (parking->watched->len < MAX_WATCHED && !is_watched(parking, tid) &&
            (pm_parked_read(parking->process, tid, &parked) ||
             (parked.syscall < 0 && parking->watched->len < MAX_WATCHED / 2)))
            g_array_append_vals(parking->watched, &(Watched){pm_thread_create(tid)}, 1);
    }
    return 0;
}

/*
 * A wait counts as new only if the thread was seen in an earlier one. So a wait that pmprof has
 * renewed runs to its end before the next call, however often calls are made.
 */
static gboolean glance(PmParking *parking, Watched *watched, PmParked *parked)
{
    const PmProcess *process = parking->process;
    Watched before = *watched;
    watched->seen_at = pm_now();
    if (!pm_parked_read(process, watched->thread->tid, parked))
        return FALSE;
    parked->is_ready = classify(parked) == RESUMES;
    if (parked->is_ready)
        return TRUE;
    parking->saw_timed_wait = TRUE;
    watched->run_count = pm_thread_run_count(watched->thread, process->task_dir);
    parked->is_ready = before.run_count != 0 && watched->run_count > before.run_count &&
                       pm_now() - before.seen_at < JUST_NOW;
    return parked->is_ready || before.run_count == 0;
}

static gboolean explain(const PmParking *parking, GError **error)
{
    if (parking->busy != 0)
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "thread %d is still in an earlier call",
                       parking->busy);
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   parking->saw_timed_wait
                       ? "no thread is safe: a call would put off the timeout of those that wait"
                       : "no thread is safe: none waits in epoll_wait, poll, select or a sleep");
}

static void await_next_round(PmParking *parking)
{
    if (parking->survey_at != 0)
        pm_sleep(GLANCE_GAP);
    gint64 began = pm_now();
    if (began >= parking->survey_at) {
        parking->busy = survey(parking);
        parking->survey_at = began + MAX(SURVEY_GAP, (pm_now() - began) * SURVEY_DUTY);
    }
    parking->next = 0;
}

gboolean pm_parking_next(PmParking *parking, gint64 deadline, PmParked *parked, GError **error)
{
    while (pm_now() < deadline) {
        if (parking->next == parking->watched->len || parking->busy != 0)
            await_next_round(parking);
        else if (glance(parking, &g_array_index(parking->watched, Watched, parking->next++),
                        parked))
            return TRUE;
    }
    return explain(parking, error);
}
