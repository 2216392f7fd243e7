#include "capture/tracer.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/scheduling.h"
#include "capture/stop.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#define TICK_SIGNAL SIGRTMAX
#define TICK (10 * PM_MILLISECOND)
#define REAP_EVERY (50 * PM_MILLISECOND)

struct PmTracer {
    GThread *thread;
    int tid;
    sem_t posted, finished;
    timer_t timer;
    PmTracerJob job; /* NULL asks the thread to end */
    void *data;
    PmAmbush *ambush;
    gboolean done;
};

PmTracer *pm_tracer_create(void)
{
    PmTracer *tracer = g_new0(PmTracer, 1);
    tracer->ambush = pm_ambush_create();
    sem_init(&tracer->posted, 0, 0);
    sem_init(&tracer->finished, 0, 0);
    return tracer;
}

static void ignore_tick(int number G_GNUC_UNUSED)
{
}

static void *serve(void *data)
{
    PmTracer *tracer = data;
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, TICK_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    pm_scheduling_prefer_prompt_wakes();
    tracer->tid = gettid();
    for (gboolean go_on = TRUE;;) {
        sem_post(&tracer->finished);
        if (!go_on)
            return NULL;
        TEMP_FAILURE_RETRY(sem_wait(&tracer->posted));
        go_on = tracer->done = tracer->job && tracer->job(tracer->data);
    }
}

static void end_thread(PmTracer *tracer)
{
    tracer->job = NULL;
    sem_post(&tracer->posted);
    TEMP_FAILURE_RETRY(sem_wait(&tracer->finished));
    g_thread_join(g_steal_pointer(&tracer->thread));
}

static gboolean start_thread(PmTracer *tracer, GError **error)
{
    if (!(tracer->thread = g_thread_try_new(NULL, serve, tracer, error)))
        return FALSE;
    TEMP_FAILURE_RETRY(sem_wait(&tracer->finished));
    sigaction(TICK_SIGNAL, &(struct sigaction){.sa_handler = ignore_tick}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = tracer->tid;
    if (timer_create(CLOCK_MONOTONIC, &event, &tracer->timer) == 0)
        return TRUE;
    pm_fail_errno(error, "cannot create the timer that bounds a stop");
    end_thread(tracer);
    return FALSE;
}

static void set_ticks(const PmTracer *tracer, gint64 period)
{
    struct itimerspec ticks = {pm_timespec(period), pm_timespec(period)};
    timer_settime(tracer->timer, 0, &ticks, NULL);
}

/*
 * An exec kills the other threads of its process, and waits until their tracer has reaped them. All
 * that time it holds a lock for which PTRACE_SEIZE waits, and before Linux 5.7 any read of its
 * memory too. No tick ends that wait, so the reaping is done from here.
 */
static void await_job(PmTracer *tracer)
{
    for (;; pm_stop_reap_all()) {
        struct timespec until = pm_timespec(pm_now() + REAP_EVERY);
        if (sem_clockwait(&tracer->finished, CLOCK_MONOTONIC, &until) == 0)
            return;
    }
}

static void hand_over(PmTracer *tracer)
{
    /* This CPU is about to be free. Left to the scheduler, the thread might take the target's. */
    pm_scheduling_pin(tracer->tid, sched_getcpu());
    set_ticks(tracer, TICK);
    sem_post(&tracer->posted);
    await_job(tracer);
    set_ticks(tracer, 0);
    if (!tracer->done) {
        timer_delete(tracer->timer);
        g_thread_join(g_steal_pointer(&tracer->thread));
    }
}

PmAmbush *pm_tracer_ambush(const PmTracer *tracer)
{
    return tracer->ambush;
}

gboolean pm_tracer_run(PmTracer *tracer, PmTracerJob job, void *data, GError **error)
{
    static const int deferred[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (gsize i = 0; i < G_N_ELEMENTS(deferred); i++)
        sigaddset(&signals, deferred[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    tracer->job = job;
    tracer->data = data;
    tracer->done = FALSE;
    while (!tracer->done && (tracer->thread || start_thread(tracer, error)))
        hand_over(tracer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return tracer->done;
}

void pm_tracer_destroy(PmTracer *tracer)
{
    if (tracer->thread) {
        timer_delete(tracer->timer);
        end_thread(tracer);
    }
    pm_ambush_destroy(tracer->ambush);
    sem_destroy(&tracer->posted);
    sem_destroy(&tracer->finished);
    g_free(tracer);
}
