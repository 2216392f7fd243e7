#include "capture/cpu_holder.h"

#include "base/clock.h"
#include "capture/run_state.h"
#include "capture/scheduling.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* An idle virtual CPU can take this long to wake. */
#define WAKE_PATIENCE (200 * PM_MICROSECOND)

/* For the tracer to begin its work, and to finish it. */
#define TRACER_PATIENCE (20 * PM_MICROSECOND)
#define HOLD_LIMIT (300 * PM_MICROSECOND)

struct PmCpuHolder {
    GThread *thread;
    int tid;
    sem_t armed, started;
    _Atomic gint64 due; /* 0 once released; negative to end the thread */
    _Atomic gint64 held_since, noticed;
};

static void hold(PmCpuHolder *holder, gint64 due)
{
    gint64 since = pm_now();
    holder->held_since = since;
    pm_run_state_calibrate();
    while (holder->due == due &&
           pm_now() < since + (holder->noticed == since ? HOLD_LIMIT : TRACER_PATIENCE))
        continue;
    holder->held_since = 0;
}

static void *serve(void *data)
{
    PmCpuHolder *holder = data;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    holder->tid = gettid();
    pm_scheduling_prefer_prompt_wakes();
    pm_scheduling_hold_cpu(TRUE);
    sem_post(&holder->started);
    for (gint64 due = 0; due >= 0;) {
        TEMP_FAILURE_RETRY(sem_wait(&holder->armed));
        if ((due = holder->due) <= 0)
            continue;
        pm_run_state_calibrate();
        pm_sleep_until(due);
        hold(holder, due);
    }
    pm_run_state_end_thread();
    return NULL;
}

PmCpuHolder *pm_cpu_holder_create(void)
{
    PmCpuHolder *holder = g_new0(PmCpuHolder, 1);
    sem_init(&holder->armed, 0, 0);
    sem_init(&holder->started, 0, 0);
    if ((holder->thread = g_thread_try_new(NULL, serve, holder, NULL))) {
        TEMP_FAILURE_RETRY(sem_wait(&holder->started));
        return holder;
    }
    g_free(holder);
    return NULL;
}

void pm_cpu_holder_destroy(PmCpuHolder *holder)
{
    if (!holder)
        return;
    holder->due = -1;
    sem_post(&holder->armed);
    g_thread_join(holder->thread);
    g_free(holder);
}

gboolean pm_cpu_holder_arm(PmCpuHolder *holder, int cpu, gint64 instant)
{
    if (!holder || !pm_scheduling_pin(holder->tid, cpu))
        return FALSE;
    holder->due = instant;
    sem_post(&holder->armed);
    return TRUE;
}

gint64 pm_cpu_holder_await(PmCpuHolder *holder)
{
    for (gint64 due = holder->due;;) {
        gint64 since = holder->held_since;
        if (since >= due) {
            holder->noticed = since;
            return since;
        }
        if (pm_now() > due + WAKE_PATIENCE)
            break;
    }
    pm_cpu_holder_release(holder);
    return 0;
}

void pm_cpu_holder_release(PmCpuHolder *holder)
{
    if (holder)
        holder->due = 0;
}
