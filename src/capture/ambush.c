#include "capture/ambush.h"

#include "base/clock.h"
#include "capture/scheduling.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

enum { LEAST_DELAY_US = 150, MOST_DELAY_US = 250 };
#define WAKING_TIME (30 * PM_MICROSECOND)
#define PATIENCE (50 * PM_MICROSECOND) /* of each thread with the other */

struct PmAmbush {
    GThread *helper; /* started when first needed; it inherits the tracer's blocked signals */
    int tid;
    sem_t laid, started;
    _Atomic gint64 due;  /* 0 once released; negative to end the helper */
    _Atomic gint64 held; /* the `due` for which the helper has the CPU */
};

PmAmbush *pm_ambush_create(void)
{
    PmAmbush *ambush = g_new0(PmAmbush, 1);
    sem_init(&ambush->laid, 0, 0);
    sem_init(&ambush->started, 0, 0);
    return ambush;
}

static void sleep_until(gint64 instant)
{
    struct timespec until = pm_timespec(instant);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

static void *help(void *data)
{
    PmAmbush *ambush = data;
    ambush->tid = gettid();
    pm_scheduling_prefer_prompt_wakes();
    pm_scheduling_hold_cpu(TRUE);
    sem_post(&ambush->started);
    for (gint64 due = 0; due >= 0;) {
        TEMP_FAILURE_RETRY(sem_wait(&ambush->laid));
        if ((due = ambush->due) <= pm_now())
            continue;
        sleep_until(due);
        ambush->held = due;
        for (gint64 until = pm_now() + PATIENCE; ambush->due == due && pm_now() < until;)
            continue;
    }
    return NULL;
}

static gboolean send_helper(PmAmbush *ambush, int cpu)
{
    if (!ambush->helper && (ambush->helper = g_thread_try_new(NULL, help, ambush, NULL)))
        TEMP_FAILURE_RETRY(sem_wait(&ambush->started));
    return ambush->helper && pm_scheduling_pin(ambush->tid, cpu);
}

void pm_ambush_lay(PmAmbush *ambush, int cpu)
{
    /* On the thread's own CPU, the caller's timer does the job. */
    gboolean has_help = cpu != sched_getcpu() && send_helper(ambush, cpu);
    gint64 due = pm_now() + g_random_int_range(LEAST_DELAY_US, MOST_DELAY_US) * PM_MICROSECOND;
    if (!has_help) {
        sleep_until(due);
        return;
    }
    ambush->due = due;
    sem_post(&ambush->laid);
    sleep_until(due - WAKING_TIME);
}

void pm_ambush_await(const PmAmbush *ambush)
{
    for (gint64 due = ambush->due; ambush->held != due && pm_now() < due + PATIENCE;)
        continue;
}

void pm_ambush_release(PmAmbush *ambush)
{
    ambush->due = 0;
}

void pm_ambush_destroy(PmAmbush *ambush)
{
    if (ambush->helper) {
        ambush->due = -1;
        sem_post(&ambush->laid);
        g_thread_join(ambush->helper);
    }
    sem_destroy(&ambush->laid);
    sem_destroy(&ambush->started);
    g_free(ambush);
}
