#include "capture/tracer.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "capture/run_state.h"
#include "capture/scheduling.h"
#include "capture/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_SIGNAL SIGRTMAX
#define TICK (10 * PM_MILLISECOND)

enum { STACK_BYTES = 1 << 20 };

/* One tracer. As a process, it uses the thread-locals of a thread that only waits for its end. */
typedef struct {
    PmTracer *tracer;
    GThread *host;
    gboolean is_process;
    pid_t owner, id;
    sem_t posted, finished;
    int ticks, deadline; /* timers */
    PmTracerJob job;     /* NULL asks it to end */
    void *data;
    int start_error, wait_status;
    gboolean is_done, has_ended, is_lingering;
    gboolean is_at_work; /* it may hold a lock, such as malloc's */
} Worker;

struct PmTracer {
    Worker *worker;
    gboolean must_be_thread;
    gint64 waited;
    PmCpuHolder *holder;
};

static _Thread_local Worker *self;

PmTracer *pm_tracer_create(void)
{
    return g_new0(PmTracer, 1);
}

/*
 * An exec kills the other threads of its process, and waits until their tracer has reaped them. All
 * that time it holds a lock for which PTRACE_SEIZE waits, and which a tick only makes it ask for
 * again. So the reaping is done from here.
 */
static void handle_tick(int number G_GNUC_UNUSED)
{
    int saved = errno;
    pm_stop_reap_all();
    errno = saved;
}

/* The C library's timers belong to a process that it knows of. */
static gboolean create_timer(int signal, int *timer)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal};
    event._sigev_un._tid = gettid();
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, timer) == 0;
}

static void set_timer(int timer, gint64 first, gint64 period)
{
    syscall(SYS_timer_settime, timer, 0,
            &(struct itimerspec){pm_timespec(period), pm_timespec(first)}, NULL);
}

void pm_tracer_set_ticks(gboolean on)
{
    set_timer(self->ticks, on ? TICK : 0, on ? TICK : 0);
}

static gboolean set_up(Worker *worker)
{
    worker->id = gettid();
    sigaction(TICK_SIGNAL, &(struct sigaction){.sa_handler = handle_tick}, NULL);
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, TICK_SIGNAL);
    sigprocmask(SIG_UNBLOCK, &tick, NULL);
    pm_scheduling_prefer_prompt_wakes();
    if (worker->is_process) {
        prctl(PR_SET_NAME, PM_TRACER_NAME);
        prctl(PR_SET_PDEATHSIG, TICK_SIGNAL);
        setpgid(0, 0);
    }
    return create_timer(TICK_SIGNAL, &worker->ticks) &&
           (!worker->is_process || create_timer(SIGKILL, &worker->deadline));
}

gboolean pm_tracer_is_orphaned(void)
{
    return self->is_process && getppid() != self->owner;
}

/* The limit is for a death of pmprof that comes just before the wait. */
static gboolean await_job(Worker *worker)
{
    while (!pm_tracer_is_orphaned()) {
        struct timespec until = pm_timespec(pm_now() + 10 * PM_SECOND);
        if (sem_clockwait(&worker->posted, CLOCK_MONOTONIC, &until) == 0)
            return worker->job != NULL;
    }
    return FALSE;
}

static int serve(void *data)
{
    Worker *worker = data;
    if (!set_up(worker)) {
        worker->start_error = errno;
        return 0;
    }
    do {
        sem_post(&worker->finished);
        if (!await_job(worker))
            break;
        pm_tracer_set_ticks(TRUE);
        worker->is_at_work = TRUE;
        worker->is_done = worker->job(worker->data);
        worker->is_at_work = FALSE;
        pm_tracer_set_ticks(FALSE);
    } while (worker->is_done);
    syscall(SYS_timer_delete, worker->ticks);
    return 0;
}

static void serve_in_process(Worker *worker)
{
    _Alignas(16) char stack[STACK_BYTES];
    pid_t pid = clone(serve, stack + sizeof stack, CLONE_VM | CLONE_FILES | CLONE_FS, worker);
    /* The C library's wrapper would write to the thread-locals. */
    if (pid > 0)
        while (syscall(SYS_wait4, pid, &worker->wait_status, __WCLONE, NULL) < 0 && errno == EINTR)
            continue;
    else
        worker->start_error = errno;
}

static void *host(void *data)
{
    Worker *worker = self = data;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    if (worker->is_process)
        serve_in_process(worker);
    else
        serve(worker);
    pm_run_state_end_thread();
    if (worker->is_lingering) {
        g_free(worker);
        return NULL;
    }
    worker->has_ended = TRUE;
    sem_post(&worker->finished);
    return NULL;
}

static void retire(PmTracer *tracer)
{
    Worker *worker = g_steal_pointer(&tracer->worker);
    if (worker->is_lingering) {
        g_thread_unref(worker->host);
        sem_post(&worker->posted);
        return;
    }
    /* It may have died with a lock, so the memory that pmprof shares with it is of no more use. */
    if (worker->is_at_work) {
        int number = WIFSIGNALED(worker->wait_status) ? WTERMSIG(worker->wait_status) : SIGABRT;
        signal(number, SIG_DFL);
        kill(getpid(), number);
        kill(getpid(), SIGKILL);
    }
    g_thread_join(worker->host);
    g_free(worker);
}

static gboolean start_worker(PmTracer *tracer, GError **error)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){tracer, .is_process = !tracer->must_be_thread, .owner = getpid()};
    sem_init(&worker->posted, 0, 0);
    sem_init(&worker->finished, 0, 0);
    if (!(worker->host = g_thread_try_new(NULL, host, worker, error))) {
        g_free(worker);
        return FALSE;
    }
    tracer->worker = worker;
    TEMP_FAILURE_RETRY(sem_wait(&worker->finished));
    int problem = worker->start_error;
    if (problem == 0)
        return TRUE;
    retire(tracer);
    errno = problem;
    return pm_fail_errno(error, "cannot start a tracer");
}

/* Returns whether the job is done. */
static gboolean hand_over(PmTracer *tracer, PmTracerJob job, void *data)
{
    Worker *worker = tracer->worker;
    worker->job = job;
    worker->data = data;
    worker->is_done = FALSE;
    if (!worker->has_ended) {
        /* This CPU is about to be free. Left to the scheduler, it might take the target's. */
        pm_scheduling_pin(worker->id, pm_scheduling_cpu());
        sem_post(&worker->posted);
        TEMP_FAILURE_RETRY(sem_wait(&worker->finished));
    }
    if (worker->is_done)
        return TRUE;
    retire(tracer);
    return FALSE;
}

gboolean pm_tracer_run(PmTracer *tracer, PmTracerJob job, void *data, GError **error)
{
    static const int deferred[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (gsize i = 0; i < G_N_ELEMENTS(deferred); i++)
        sigaddset(&signals, deferred[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    pm_scheduling_note_allowed_cpus();
    gboolean is_done = FALSE;
    while (!is_done && (tracer->worker || start_worker(tracer, error)))
        is_done = hand_over(tracer, job, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_done;
}

typedef struct {
    const PmProcess *process;
    gboolean is_denied;
} Probe;

static gboolean probe_access(void *data)
{
    Probe *probe = data;
    char byte;
    probe->is_denied =
        !pm_memory_read(&probe->process->memory, probe->process->entry_point, &byte, 1) &&
        errno == EPERM;
    return !probe->is_denied || !self->is_process;
}

void pm_tracer_prepare(PmTracer *tracer, const PmProcess *process)
{
    char scope[16];
    if (tracer->must_be_thread ||
        !pm_read_text_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) ||
        *scope != '1')
        return;
    Probe probe = {process};
    if (tracer->worker || start_worker(tracer, NULL))
        hand_over(tracer, probe_access, &probe);
    tracer->must_be_thread = probe.is_denied;
}

gint64 pm_tracer_cpu_time(const PmTracer *tracer)
{
    gint64 used =
        tracer->worker && tracer->worker->is_process ? pm_process_cpu_time(tracer->worker->id) : 0;
    return MAX(used, 0);
}

gint64 pm_tracer_waited(const PmTracer *tracer)
{
    return tracer->waited;
}

void pm_tracer_start_cpu_holder(PmTracer *tracer)
{
    tracer->holder = tracer->holder ?: pm_cpu_holder_create();
}

PmCpuHolder *pm_tracer_cpu_holder(void)
{
    return self->tracer->holder;
}

void pm_tracer_note_wait(gint64 since)
{
    self->tracer->waited += pm_now() - since;
}

void pm_tracer_set_deadline(gint64 limit)
{
    if (!self->is_process)
        return;
    if (limit != 0)
        self->is_at_work = FALSE;
    set_timer(self->deadline, limit, 0);
    if (limit == 0)
        self->is_at_work = TRUE;
}

void pm_tracer_linger(void (*finish)(void *data), void *data)
{
    enum { CLOSE_RANGE_AND_UNSHARE = 1 << 1 };
    Worker *worker = self;
    if (!worker->is_process)
        return;
    /* Whoever reads pmprof's output must not have to wait for this process. */
    syscall(SYS_close_range, 0, G_MAXUINT, CLOSE_RANGE_AND_UNSHARE);
    pm_scheduling_hold_cpu(FALSE);
    pm_tracer_set_ticks(FALSE);
    worker->is_lingering = TRUE;
    sem_post(&worker->finished);
    finish(data);
    /* The host frees the worker, once pmprof has no more use for it. */
    await_job(worker);
    syscall(SYS_exit_group, 0);
}

void pm_tracer_destroy(PmTracer *tracer)
{
    if (tracer->worker)
        hand_over(tracer, NULL, NULL);
    pm_cpu_holder_destroy(tracer->holder);
    g_free(tracer);
}
